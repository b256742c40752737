import pytest

import resbench
from resbench.expressions import Expression
from resbench.report.document import plain_text
from resbench.report.phrases import Phrases
from tests.reports.test_conversations import game_study
from tests.support.product import write_protocol

WORDS = {
    "a - b - c": "a minus b minus c",
    "a - (b - c)": "a minus (b minus c)",
    "(a + b) / 2": "(a plus b) divided by 2",
    "a > 0 and (b > 0 or c > 0)": "a is above 0 and (b is above 0 or c is above 0)",
    "not (a > 0 and b > 0)": "not (a is above 0 and b is above 0)",
    "0 < a < 1 or b.p < 0.05": "(0 is below a and a is below 1) or the p value of b is below 0.05",
    "not plain.grade.valid": "the grade reply under plain is not valid",
    "plain.correct - polite.correct": (
        "the correctness of the reply under plain minus the correctness of the reply under polite"
    ),
    "cell.grade.margin is not none": "the margin of the grade reply is not null",
    "'stop' not in cell.grade.called": "stop was not called in the grade reply",
    "cell.round | length": "the number of rounds",
    "round.mine.answer == round.previous.theirs.answer": (
        "the answer to ‘mine’ is the answer to ‘theirs’ in the round before"
    ),
    "plain.round[0].mine.answer - plain.round[-1].mine.answer": (
        "the answer to ‘mine’ in round 1 under plain minus the answer to ‘mine’ in the last round under plain"
    ),
    "cell.state.done and not scenario.easy": "the final ‘done’ is true and the scenario's ‘easy’ is false",
    "cell.grade.answer.score | default(0)": "the field ‘score’ of the grade reply (or 0 if there is none)",
    "cell.grade.text.count('a') > 1": "cell.grade.text.count('a') > 1",
}


@pytest.mark.parametrize("source", WORDS)
def test_an_expression_is_said_in_words_that_keep_its_meaning_or_stays_a_formula(source):
    protocol = resbench.load(write_protocol(game_study()))._plan.protocol
    assert plain_text(Phrases(protocol)(Expression(source, protocol.place))) == WORDS[source]
