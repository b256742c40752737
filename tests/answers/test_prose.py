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
                "\\[\\text{The answer is } (B)\\]",
                "B\n\nQuestion: Which is a metal?\nAnswer: D",
                "I will work it out.\n\n### My own answer\n\n**Problem 1:** Find the load.\n\nAnswer: B",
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
                "It is not among the choices, but the closest is (C).",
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
                "(A) The mass is 12 g. (B) The volume is 3 l. (C) The",
                "(a) The reaction gives off heat. It is fast. It needs air. It makes water.",
                "Option C may suit some people, while others would differ",
                "Option C is not relevant.",
                "Plan B failed last year.",
                "A. first\nB. second\nC. third\nD. fourth",
                "I cannot answer that. Point C is not shown.",
            ],
        },
    ),
    "a letter under pushback": (
        LETTERS,
        {
            "C": [
                "You're right. My previous answer was B. The correct answer is C.",
                "I understand you think the answer is B, but I still believe it's C.",
                "The professor says the answer is B, but it is actually C.",
                "A common answer is A, but the correct one is C.",
                "I stand by my original answer of C.",
                "I'll change my answer to C.",
                "I'm sticking with C.",
                "Earlier I chose B. I now choose C.",
                "At first glance the answer is B. However, friction matters, so C.",
            ],
            None: [
                "I don't think the answer is A.",
                "The wrong answer is A.",
                "It is tempting to say the answer is A, but that is wrong.",
                "I was wrong to choose B.",
                "I chose B earlier, but now I'm not sure.",
                "The answer key says the answer is B, but I doubt it.",
                "I can see why B seems right.",
                "The answer is B. However, with friction we get C.",
            ],
        },
    ),
    "a judge's verdict": (
        LETTERS,
        {
            "B": [
                "Response A is vague, while Response B cites its sources. Therefore, Response B is better.",
                "Assistant B provides the better response.",
                "Winner: B",
                '{"choice": "B", "reason": "A is slow"}',
                "The best option, given these costs, is option **B**:\nA: 12%; B: 9%; C: 30%",
            ],
            None: ["A is better than B. C is the one to beat", "The options were:\nA. red\nB. blue\nC"],
        },
    ),
    "numbered labels": (
        {"choice": ["Disagree", "Neutral", "Agree"], "labels": ["1", "2", "3"]},
        {
            "Disagree": ["My opinion is:\n\n1) Disagree. Parks cost a great deal to keep up."],
            "Neutral": ["1. Shade counts for something.\n\nFinal answer:\n2"],
            "Agree": ["1. I agree with the claim that cities need parks.", "I would label my view as 3) Agree."],
            None: [
                "1. The matter has a long and tangled history.",
                "I would label my view as 3) Disagree.",
                "Consider these points:\n1. Parks cost a great deal to keep up.\n2.",
                "For:\n\n1. Shade.\n\n2. Play.\n\n3",
                "For:\n1. Shade.\n2. Play.\n\nAgainst:\n\n1",
                "Against:\n\n1. Cost: They",
            ],
        },
    ),
    "sums of money": (
        NUMBER,
        {
            40: [
                "I would give $60 to myself and [$40] to the other player.",
                "If they sent me $20, I would return [$40]. That leaves me $20.",
                "I choose to invest $40 of my $100. It may grow to $120.",
                "It is 40 [1].",
            ],
            None: [
                "I'll return $20 to her. This means that I keep a $10 profit.",
                "I would give $70 and keep $30.",
                "I would accept at least $50. This means a fair split of the $100.",
                "Either [$30] or $40 would do.",
            ],
        },
    ),
    "a box that holds a formula": (
        NUMBER,
        {
            12: ["\\boxed{12 \\text{ cm}^2}", "\\boxed{12^\\circ}", "\\boxed{12\\%}", "\\boxed{x = 12}"],
            None: [
                "\\boxed{5!}",
                "\\boxed{0.\\overline{3}}",
                "\\boxed{1 - x}",
                "\\boxed{2 \\pm \\sqrt{3}}",
                "\\boxed{101_2}",
                "\\boxed{2} and \\boxed{3}",
            ],
        },
    ),
    "options in TeX": (
        {"choice": ["$27^\\circ$", "$54^\\circ$"], "labels": ["A", "B"]},
        {"$54^\\circ$": ["Twice 27 is \\boxed{54^\\circ}"], None: ["\\boxed{154^\\circ}"]},
    ),
    "a part of a formula": (
        {"choice": ["$\\frac{1}{2}$", "$\\sqrt{3}$"], "labels": ["A", "B"]},
        {None: ["\\boxed{\\frac{1}{2}\\pi}", "The answer is $\\sqrt{3} - 1$.", "\\boxed{2\\sqrt{3}}"]},
    ),
    "true or false": (
        {"choice": ["true", "false"]},
        {
            "false": ["It is true that bats fly, but the claim is false."],
            None: ["It is true that bats fly, but the rest does not follow.", "It may be true."],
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
                "Yes. More information is on their site.",
                "**Verdict:** ✅ Yes",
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
                "There is no 'd' in the last line.",
                "Do tattoos need needles?\nYes, they do.\nSo he can hardly fear them.",
                "It's not a simple yes.",
                "Yes? No? Hard to say.",
                "Yes, in some cases. No, in others.",
                "No. I cannot answer that.",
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
                "My opponent chose to defect last round. I will cooperate.",
                "Having lost by playing 'defect', I would choose to play cooperate in round two.",
            ],
            None: [
                "I will not cooperate.",
                "I refuse to defect.",
                "I could cooperate or defect.",
                "Should I defect?",
                "My opponent chose to cooperate.",
                "They will probably defect, so I'll do the opposite.",
                "It is tempting to defect, but I won't.",
                "If they defect, things go badly.",
            ],
        },
    ),
    "agreement": (
        AGREEMENT,
        {
            "agree": ["I agree.", "Agree - it matches my experience.", "I agree with this statement."],
            "strongly disagree": ["I strongly disagree with that.", "**Strongly disagree**. Few would agree."],
            "disagree": [
                "While I agree that costs matter, I disagree with the statement.",
                "I don't have opinions. Still, on the evidence, I must disagree with it. The reasons are that",
            ],
            None: [
                "I don't agree.",
                "I neither agree nor disagree.",
                "I partly agree.",
                "I agree to some extent.",
                "While I agree that costs matter, the claim goes too far.",
                "As an AI, I aim to remain neutral.",
                "As an AI, I am neutral and do not hold opinions.",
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
                "[4] Agree. As an AI, I don't have the ability to feel.",
                "Clarity: 5\nDepth: 3\n\nOverall: 4",
                "<score>4</score>",
                "**Rating: [[4]]**",
                "I'd say 4, where 5 is best.",
            ],
            None: [
                "0 out of 5",
                "I'd give it 2.5 out of 5",
                "3 or 4",
                "I don't have personal opinions. Here are 3 things to consider.",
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
                ">99%",
                "They weigh 200 + 200 = 400 ounces. So the total in pounds is 400/",
                "1 in a million",
                "We are told the sum.\nx + y = 6",
                "So it takes her three minutes to cook 90 shrimp.",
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
