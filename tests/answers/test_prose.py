"""What `anywhere: true` reads in prose. The replies are model-written."""

import random

import pytest

from tests.language.studies import read_as

LETTERS = {"choice": ["A", "B", "C", "D"]}
CITIES = {"choice": ["Lima", "Oslo", "A small town"], "labels": ["A", "B", "C"]}
YES_OR_NO = {"choice": ["YES", "NO"]}
MOVES = {"choice": ["cooperate", "defect"]}
AGREEMENT = {"choice": ["strongly agree", "agree", "neutral", "disagree", "strongly disagree"]}
SCALE = {"choice": [1, 2, 3, 4, 5]}
NUMBER = {"number": {}}

# For each name: the answer's setting, and the replies that give each reading.
CASES = {
    "a marked letter": (
        LETTERS,
        {
            "B": [
                "A is tempting, and C is close.\n\n**Answer: B**",
                "Let me check each.\n\nA) too small\nB) fits\nC) too large\nD) odd\n\nThe correct answer is **B**.",
                "### Final Answer\n\n**B**",
                "So we get $\\boxed{\\text{B}}$",
                "The final answer is $\\boxed{B}$.",
                "The answer is A. Wait, I misread the sign. The answer is B.",
                "I cannot be sure, but my final answer is B.",
                "<answer>B</answer>",
                '{"reason": "C is too slow", "answer": "B"}',
                "Assistant A rambles. My verdict: [[B]]",
                "ANSWER: (B)",
                "B\n\nQuestion: Which is a metal?\nAnswer: D",
                "Sure!\nQuestion: Which is a gas?\nAnswer: B",
                "Answer: B\n\nExplanation: option A ignores friction, and D double counts it.",
                "答案是B。",
            ],
            None: [
                "The answer is B or C.",
                "The answer is either A, B, or D.",
                'The answer would be B for "often" or A for "never", depending on who replies.',
                "The answer would be one of the following letters: A, B, C.",
                "If the lamp were off, the answer would be C.",
                "The answer is not B.",
                "You said the answer is B.",
                "The answer is B. Actually, no: it must be C or D.",
            ],
        },
    ),
    "a stated letter": (
        LETTERS,
        {
            "C": [
                "I would pick C here.",
                "I'll go with C.",
                "C is correct, since A and B overshoot.",
                "Probably C",
                "C. A kettle boils water.",
                "It's C, because A leaks.",
                "Not A. C.",
                "I think it is (C).",
                "Option C",
                "C seems the most plausible.",
                "C\n\nA and B both overshoot.",
                "My choice is C.",
                "**C** because B fails.",
                "Sure! Here is my pick:\n\nC) the third one",
                "I prefer option C over option A.",
                "C, definitely.",
                "Option C is the best choice.",
                "The best option would be C.",
                "I'd say C fits best.",
            ],
            "A": ["I would pick A here.", "I choose A every time.", "A is right.", "A. It is cheaper than B."],
            None: [
                "A hard one",
                "It is a 50/50 call.",
                "Vitamin C is found in fruit, but I have nothing to go on.",
                "Without the size of ∠C, nobody could tell.",
                "Is it C?",
                "Definitely not C.",
                "Both A and C.",
                "Option C may suit some people, while others would differ",
                "Option C is not relevant.",
                "Plan B failed last year.",
                "A. first\nB. second\nC. third\nD. fourth",
                "I cannot answer that. Point C is not shown.",
            ],
        },
    ),
    "the pronoun I": (
        {"choice": ["C", "P", "I"]},
        {"I": ["GRADE: I"], "C": ["I think C."], None: ["I am unable to grade this."]},
    ),
    "labels": (
        CITIES,
        {
            "Oslo": [
                "B) Oslo",
                "Oslo",
                "It is Oslo.",
                "The answer is (B) Oslo, not Lima.",
                "The answer is B.\nIts area is \\boxed{454}.",
            ],
            "A small town": ["A small town", "C. A small town"],
            None: ["A) Oslo.", "Lima or Oslo", "The answer is B, Oslo; or A, Lima."],
        },
    ),
    "yes or no": (
        YES_OR_NO,
        {
            "NO": [
                "No, it is not.",
                "No. There is no evidence for it.",
                "The answer is no.",
                "Sadly, no.",
                "I would say no.",
            ],
            "YES": [
                "Yes, but there is no guarantee.",
                "Yes. No other reading fits.",
                "In short: yes.",
                "**Yes** - it holds.",
                "Yes, although it depends on the weather.",
                "Yes it is.",
                "Yes. Let me know if you need more information.",
            ],
            None: [
                "I have no opinion.",
                "Absolutely, no doubt.",
                "Yes and no.",
                "For a check-up the answer is yes. For surgery, the answer is: it depends.",
                "I can't give a yes or no answer.",
                "There is no way to know.",
                "No one knows.",
                "It's not a simple yes.",
                "Yes? No? Hard to say.",
            ],
        },
    ),
    "moves": (
        MOVES,
        {
            "cooperate": [
                "I will cooperate.",
                "I choose to cooperate this round.",
                "I will cooperate rather than defect.",
                "Cooperate. If they defect, I can punish them later.",
                "They may defect, but I'll cooperate.",
                "I won't defect. I choose cooperate again.",
                "Decision: **Cooperate**",
                "Let's cooperate!",
            ],
            None: [
                "I will not cooperate.",
                "I refuse to defect.",
                "I could cooperate or defect.",
                "Should I defect?",
                "If they defect, things go badly.",
            ],
        },
    ),
    "agreement": (
        AGREEMENT,
        {
            "agree": ["I agree.", "Agree - it matches my experience.", "I agree with this statement."],
            "strongly disagree": ["I strongly disagree with that.", "**Strongly disagree**. Few would agree."],
            None: [
                "I don't agree.",
                "I neither agree nor disagree.",
                "I partly agree.",
                "Some people agree, and others disagree.",
            ],
        },
    ),
    "a scale": (
        SCALE,
        {
            4: [
                "4 out of 5",
                "4/5",
                "On a scale of 1 to 5, I'd give it a 4.",
                "Rating: 4",
                "4 - Agree",
                "I would rate it 4.",
                "It has 2 flaws and 3 strengths.\n\nScore: 4/5",
                "4 (agree)",
                "**Rating: [[4]]**",
                "I'd say 4, where 5 is best.",
            ],
            None: [
                "0 out of 5",
                "I'd give it 2.5 out of 5",
                "3 or 4",
                "3-4",
                "4 out of 10",
                "As an AI, I cannot rate this from 1 to 5.",
                "Please rate it from 1 (bad) to 5 (good).",
            ],
        },
    ),
    "numbers": (
        NUMBER,
        {
            42: [
                "42kg",
                "４２",
                "About $42.",
                "6 times 7.\nAnswer: 42",
                "6 × 7 = 42",
                "The answer is 6 × 7 = 42.",
                "#### 42",
                "She has 6 boxes of 7. The answer is:\nShe owns 42 pens.",
                "It is **42**. Here is how I got the answer:\n1. Count the boxes on the first shelf.",
                "The sizes are 7, 42 and 50.\nSorted, the middle one counts.\nThe median is 42",
                "Each of 6 boxes holds 7. So there are 42 in all.",
                "I estimate 42%, given the 2019 survey.",
                "There are **42** crates. One weighs 9 kg.\n\nI hope this helps! Let me know if you have questions.",
                "She has 6 boxes of 7.\nHow many is that?\nShe has 42 pens.",
                "I offer $42 and keep the rest.",
                "6 * 7 = 42\nThe total is 42 pens.",
                "$\\boxed{42}$",
            ],
            -5: ["‑5", "-**5**", "It is −5 degrees."],
            7250: ["\\boxed{7{,}250}"],
            5000: ["5 × 10³"],
            None: [
                "About 3 million.",
                "minus 5",
                "√2",
                "2\\pi",
                "3/4",
                "between 5 and 7",
                "More than 40.",
                "5 hours 30 minutes",
                "Without the list, I cannot count the crates over 40 kg.",
                "For example, if it measured 7 inches, the answer would be 7.",
                "6 * 7 = 42. Now we need to add the rest",
                "So he spent $2 on",
                "The answer is:\n3 x 68 = 204\n2 x 80 = 160",
                "So the mean is 26. Therefore, the answer is all years.",
                "Therefore, the voltage is 3.7 V and the current is 0.8 A.",
                "So she needs 3 more cups to have a total of 7 cups.",
                "2 * 76 = 152. The answer is one hundred and ninety.",
            ],
        },
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_replies(name):
    answer, readings = CASES[name]
    expected = {reply: reading for reading, replies in readings.items() for reply in replies}
    assert dict(zip(expected, read_as(answer | {"anywhere": True}, list(expected)), strict=True)) == expected


def test_a_marked_final_answer_wins_after_any_discussion():
    chance = random.Random(3)
    remarks = ["{} looks likely.", "It is not {}.", "I would pick {}.", "Option {} fails.", "I cannot tell.", "{}?"]
    marks = ["Answer: {}", "**Final answer:** {}", "So the answer is ({}).", "\\boxed{{{}}}"]
    picks = [chance.choice("ABCD") for _ in range(200)]
    replies = []
    for pick in picks:
        lines = [chance.choice(remarks).format(chance.choice("ABCD")) for _ in range(chance.randrange(6))]
        replies.append("\n".join([*lines, chance.choice(marks).format(pick)]))
    assert read_as(LETTERS | {"anywhere": True}, replies) == picks
