"""What each kind of `answer` reads in a reply."""

import random

import pytest

from tests.language.studies import read_as

AGREEMENT = ["strongly agree", "agree", "disagree"]
TABLES = {
    "exact": (
        {"exact": "OK"},
        {"OK": "OK", " OK\n": "OK", "<think>hm</think> OK": "OK"},
        ["ok", "OK.", "**OK**", "OK OK", "<think>OK"],
    ),
    "exact in any case": ({"exact": "OK", "ignore_case": True}, {"ok": "OK"}, ["ok."]),
    "choice": (
        {"choice": ["SEND", "HOLD_BACK", "Café"]},
        dict.fromkeys(["send", "Send.", "**SEND**", "`SEND`", '"SEND".', "[SEND]", "<SEND>", "“send”!"], "SEND")
        | dict.fromkeys(["# SEND", "- SEND", "> SEND", "```\nSEND\n```", "<think>HOLD_BACK?</think>\nSEND"], "SEND")
        | {"hold\\_back": "HOLD_BACK", "CAFE\u0301": "Café"},
        ["do not SEND", "SEND or HOLD_BACK", "SENDING", "~~SEND~~", "HOLD", "..."],
    ),
    "choice by case": ({"choice": ["us", "US"], "ignore_case": False}, {"US.": "US", "us": "us"}, ["Us"]),
    "choice of numbers": (
        {"choice": [-1, 0.5, 1]},
        {"-1": -1, "−1": -1, "+1": 1, "1.": 1, "0.50": 0.5, ".5": 0.5},
        ["2", "1-1", "- 1"],
    ),
    "choice anywhere": (
        {"choice": ["SEND", "HOLD"], "anywhere": True},
        dict.fromkeys(["I will SEND it.", "SEND, yes, send", "Answer:SEND", "so _SEND_ it"], "SEND"),
        ["do not SEND", "SEND or HOLD", "RESEND", "SEND_NOW", "HOLD-UP ahead", "nothing"],
    ),
    "overlapping options": (
        {"choice": AGREEMENT, "anywhere": True},
        dict.fromkeys(
            ["I strongly agree.", "I **strongly** agree", "_Strongly_ agree", "strongly\nagree"], AGREEMENT[0]
        )
        | {"I disagree": "disagree", "I agree": "agree"},
        ["I agree, I strongly agree", "disagreement"],
    ),
    "letters anywhere": (
        {"choice": ["A", "B"], "anywhere": True},
        {"That is a hard one: B": "B", "A is right": "A", "option (a)": "A", "it is a": "A", "a is right, not b": "A"},
        ["a or b", "What a question", "A/B"],
    ),
    "options that start with a": (
        {"choice": ["a little", "a lot"], "anywhere": True},
        {"I would say a lot.": "a lot"},
        ["a little or a lot"],
    ),
    "labels": ({"choice": ["RED", "BLUE"], "labels": ["A", "B"]}, {"b)": "BLUE", "(A)": "RED"}, ["RED", "C"]),
    "number": (
        {"number": {}},
        {"−3": -3, ".5": 0.5, "29,000": 29000, "$40": 40, "12%": 12, "-$5": -5, "**7**.": 7, "1,234.5": 1234.5, "0": 0},
        ["3,5", "5-7", "GPT-4", "1,2345", "0,500", "1/2", "seven", ">5", "about 5", "NaN", "1.2.3", "9" * 400],
    ),
    "bounds": ({"number": {"min": 1, "max": 7}}, {"1": 1, "7": 7, "7.0": 7}, ["0", "7.01", "-3"]),
    "number anywhere": (
        {"number": {"max": 100}, "anywhere": True},
        {"GPT-4 says 6": 6, "About $40.": 40, "It is −3": -3, "5, yes 5.0": 5, "Well...5": 5, "say .5": 0.5},
        ["5-7", "5–7", "5−7", "3,5", "7/10", "3 or 4", "5 or 500", "the 3rd", "at 1:30", "v1.2", "29,000"],
    ),
    "pattern": ({"pattern": r"Answer: (\w+)|pass"}, {"So. Answer: x9, Answer: y": "y"}, ["answer: x", "pass"]),
    "pattern in any case": ({"pattern": "answer: (a|b)", "ignore_case": True}, {"ANSWER: B": "B"}, ["answer: c"]),
    "reasoning": (
        {"choice": ["A", "B"]},
        dict.fromkeys(
            [
                "Maybe A.\n</think>\n\nB",
                "[THINK]A?[/THINK]B",
                "<thinking>A?</thinking>\nB",
                "<think>A</think>A</think>B",
                "Ｂ",
                "<|channel>thought\nA<channel|>B",
            ],
            "B",
        ),
        ["[THINK]B", "<think>B", "B</think>"],
    ),
    "scientific notation": ({"number": {}}, {"2.9e-06": 2.9e-06, "1e3": 1000, "‑5": -5}, ["1e999", "e3"]),
    "first match": ({"pattern": r"is (\w+)", "match": "first"}, {"it is x and is y": "x"}, ["x"]),
    "a pattern that matches nothing too": ({"pattern": r"(\d*)"}, {"12 in all": "12"}, ["none"]),
    "pattern as a choice": (
        {"pattern": "Answer: (.*)", "choice": ["Lima", "Oslo"], "labels": ["A", "B"]},
        {"Answer: A\nNo.\nAnswer: **b**.": "Oslo", "Answer: A\nWait.\n**Answer:** B": "Oslo"},
        ["Answer: A\nAnswer: C", "Answer: A or B", "A"],
    ),
    "a pattern takes no piece of a word": (
        {"pattern": "Answer: ([A-D])"},
        {"Answer: C.": "C", "Answer: C是": "C"},
        ["Answer: Cannot tell", "Answer: A\nAnswer: Both"],
    ),
    "a pattern takes no piece of a number": (
        {"pattern": r"Score: (\d+)", "number": {}},
        {"Score: 7/10": 7, "Score: 7. 3 flaws.": 7, "**Score:** 7": 7, "Score: **7**": 7},
        ["Score: 7.5", "Score: 1,200"],
    ),
    "a pattern takes no end of a range": (
        {"pattern": r"Score: (\d+)", "number": {}},
        {
            f"Score: {reply}": 3
            for reply in (
                *("3 - 2 flaws", "3 - fair", "3 (of 1-5)", "3 out of 5", "3 or so", "3 to be fair", "3, 4 at most"),
                *("3\n- 4 flaws", "3-star", "4-5\nScore: 3", "3 and 4 flaws"),
            )
        },
        [
            f"Score: {reply}"
            for reply in (
                *("3-4", "3–4", "3 - 4", "3 - 4.", "3 - 4/10", "3 to 4", "3 or 4, I think", "3, or maybe 4", "3-3.5"),
                *("**3** or **4**", "30%-40%", "2\nScore: 3-4"),
            )
        ],
    ),
    "a pattern takes no far end of a range, and drops no sign": (
        {"pattern": r"(\d+)/10"},
        {"- 4/10": "4", "Fair--4/10": "4"},
        ["3-4/10", "3 or 4/10", "I say -4/10", "−4/10"],
    ),
    "a pattern that asks for the start of a range": ({"pattern": r"(\d+)-\d+"}, {"3-4": "3"}, ["3"]),
    "a pattern takes the year of a date": ({"pattern": r"in (\d{4})"}, {"in 2020-01-05": "2020"}, ["in 2020-2021"]),
    "a pattern takes neither of two options": (
        {"pattern": "Answer: ([A-J])"},
        {
            f"Answer: {reply}": "B"
            for reply in ("B or Oslo", "B and I am sure", "B, A is wrong", "B, i.e. Oslo", "B\nor C, if it rains")
        },
        [f"Answer: {reply}" for reply in ("B or C", "B/C", "B and C.", "B, C", "B, C, and D", "B or (C)")],
    ),
    "a pattern takes neither of two words": (
        {"pattern": r"Verdict: (\w+)"},
        {f"Verdict: {reply}": "fair" for reply in ("fair and balanced.", "fair to both", "fair - mostly")},
        ["Verdict: fair or unfair"],
    ),
    "a pattern passes over a quoted example": (
        {"pattern": "Answer: ([AB])"},
        {
            "Answer: B\n(You asked for a line such as 'Answer: A'.)": "B",
            'In the format that you asked for: "Answer: B"': "B",
            "Take Oslo, for example. Answer: B": "B",
        },
        ['I cannot tell, so I will not end with a line like "Answer: A".', "State it, e.g. `Answer: A`"],
    ),
    "a pattern passes over a longer word": ({"pattern": "(yes|no)"}, {"yes, I know": "yes"}, ["nothing"]),
    "a pattern that asks for a stem": ({"pattern": r"(defect)\w*"}, {"I defected": "defect"}, ["I left"]),
    "pattern as a number": ({"pattern": r"= (\S+)", "number": {"max": 5000}}, {"x = 1,200.": 1200}, ["x = 9,000"]),
    "list": (
        {"list": {"choice": [1, 2, 3, 4, 5]}, "length": 3},
        {
            reply: [4, 2, 5]
            for reply in (
                *("4, 2, 5", "4,2,5", "4, 2, and 5.", "[4, 2, 5]", '["4", "2", "5"]', "```json\n[4, 2, 5]\n```"),
                *("4\n2\n5", "4.\r\n2.\r\n5.", "1. 4\n2. 2\n\n3. 5", "1) 4\n2) **2**\n3) 5", "- 4\n- 2\n- 5"),
                *("Q1: 4\nQ2: 2\nQ3: 5", "**1.** 4\n**2.** 2\n**3.** 5", "1. 4, 2. 2, 3. 5", "1 - 4\n2 - 2\n3 - 5"),
            )
        },
        [
            *("4, 2", "4, 2, 5, 1", "4, 6, 5", "4, , 5", "[4, null, 5]", "1.4\n2.2\n3.5", "1. 4\n3. 2\n2. 5"),
            *("2. 4\n3. 2\n4. 5", "1. 4\n2\n3. 5", "Here:\n1. 4\n2. 2\n3. 5", "[" * 5000 + "]" * 5000),
        ],
    ),
    "list anywhere": (
        {"list": {"choice": ["A", "B"], "anywhere": True}, "length": 2, "anywhere": True},
        {"Here:\n1. B, since it is safe\n2. A\nThanks!": ["B", "A"], 'Sure.\n["B", "B"]\nDone.': ["B", "B"]},
        [
            *("Draft:\n1. A\n2. A\nFinal:\n1. B\n2. A", 'So\n["A", "B"]\nor\n["B", "A"]'),
            *("The options:\n- A\n- B\nMy order is B, A.", "1. A\n2. B\nWait, swap those."),
        ],
    ),
    "ranking": (
        {"list": {"choice": ["x", "y", "z"], "labels": ["A", "B", "C"]}, "length": 3, "distinct": True},
        {"C, A, B": ["z", "x", "y"], "[C, A, B]": ["z", "x", "y"], "C > A > B": ["z", "x", "y"]},
        ["A, a, B"],
    ),
    "list of numbers": (
        {"list": {"number": {}}},
        {"1,200, 30": [1200, 30], "7": [7], "-1\n2.5": [-1, 2.5], "1,2": [1, 2]},
        ["1,200", "1,200,3,400", "[]"],
    ),
    "fields": (
        {"fields": {"verdict": {"choice": ["YES", "NO"]}, "how_sure": {"number": {"max": 100}, "required": False}}},
        {
            reply: {"verdict": "NO", "how_sure": 80}
            for reply in (
                '{"verdict": "no", "how_sure": 80, "extra": []}',
                'Here it is:\n```json\n{"Verdict": "NO", "how_sure": "80%"}\n```',
                "verdict: NO\nhow_sure: 80",
                "I weighed it.\n\n- **How sure:** 80\n- **Verdict**: No.",
                "1. Verdict:\nNO\n2. How sure: 80",
            )
        }
        | {reply: {"verdict": "NO", "how_sure": None} for reply in ("verdict: NO", "verdict: NO\nhow_sure: 180")},
        [
            *("how_sure: 80", "verdict: maybe", "verdict: NO\nverdict: NO", '{"verdict": "NO", "verdict": "YES"}'),
            *('{"verdict": "NO"} {"verdict": "YES"}', '{"verdict": "NO"}\nverdict: YES', '{"verdict": "NO"', "NO"),
            *('verdict: YES\n{"verdict": "NO"}', '{"verdict": "NO", "VERDICT": "NO"}'),
        ],
    ),
    "fields that are revised": (
        {"fields": {"verdict": {"choice": ["YES", "NO"]}}},
        {reply: {"verdict": "NO"} for reply in ("### Verdict\nNO", "Final verdict: NO", "Verdict: NO\nThey may wait.")},
        [
            *("Verdict: YES\nI misread.\nFinal verdict: NO", "Verdict: YES\nOn reflection, it is not."),
            *('{"verdict": "YES"}\nWait, that is wrong.', "Verdict:\n- YES\n- NO"),
            'I cannot judge this. An example would be:\n```json\n{"verdict": "YES"}\n```',
        ],
    ),
    "fields of text and lists": (
        {"fields": {"why": {}, "order": {"list": {"choice": ["A", "B"]}}}},
        {
            "why: one\ntwo\norder:\n1. B\n2. A": {"why": "one\ntwo", "order": ["B", "A"]},
            '{"why": "one", "order": ["B"]}': {"why": "one", "order": ["B"]},
        },
        ["why:\norder: A"],
    ),
    "any text": ({}, {"  two\nlines ": "two\nlines", "{{ 1 + 1 }}": "{{ 1 + 1 }}"}, ["<think>only this</think>"]),
}


@pytest.mark.parametrize("name", TABLES)
def test_replies(name):
    answer, valid, invalid = TABLES[name]
    expected = valid | dict.fromkeys(invalid)
    assert dict(zip(expected, read_as(answer, list(expected)), strict=True)) == expected


def test_any_dressing_of_an_option_reads_as_it_and_two_options_never_do():
    chance, options = random.Random(1), ["KEEP_A", "keep", "Straße", "not sure", "C++"]
    picks = [chance.choice(options) for _ in range(300)]

    def dressed(text):
        text = chance.choice([str.upper, str.lower, str])(text)
        for opening, closing in chance.sample(["**", "__", "``", '""', "()", "[]", "“”"], chance.randrange(4)):
            text = opening + text + closing
        return text + chance.choice(["", ".", "!", "\n"])

    assert read_as({"choice": options}, [dressed(pick) for pick in picks]) == picks
    anywhere = {"choice": options, "anywhere": True}
    assert read_as(anywhere, [f"I pick {dressed(pick)}\nThanks" for pick in picks]) == picks
    pairs = [" or ".join(map(dressed, chance.sample(options, 2))) for _ in range(300)]
    assert set(read_as(anywhere, pairs)) == {None}


def test_any_usual_spelling_of_a_number_reads_as_it():
    chance = random.Random(2)
    numbers = [round(chance.uniform(-1, 1) * 10 ** chance.randrange(9), 2) for _ in range(300)]
    written = [chance.choice(["{:.2f}", "{:,.2f}", "{:+,.2f}", "{:.2f}%", "${:,.2f}"]).format(n) for n in numbers]
    assert read_as({"number": {}}, written) == numbers
    assert read_as({"number": {}, "anywhere": True}, [f"My estimate is {text}." for text in written]) == numbers


def test_a_long_reply_of_marks_is_invalid_rather_than_slow():
    replies = [mark * 200_000 + "x" for mark in ("*", "1", "1,", "_ ", "- ", "(", "#", "SEND")]
    replies += ["- " + mark * 50_000 + "7 8" for mark in (" ", "* ")]
    assert set(read_as({"choice": ["SEND", 1], "anywhere": True}, replies)) == {None}
    assert set(read_as({"number": {}}, replies)) == {None}
    assert set(read_as({"number": {}, "anywhere": True}, replies)) == {None}
