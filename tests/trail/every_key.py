"""Two protocols for each key of the schema, which differ in that key alone. <<this|that>> stands for the difference."""

BASE = """\
resbench: 1
id: keys
models: [gpt-5.6-luna]
seed: 1
scenarios:
  rows:
    - {id: s1, word: A, size: 1, kind: x, talk: [{role: user, content: Hi}], other: [{role: user, content: Ho}]}
    - {id: s2, word: B, size: 2, kind: x, talk: [{role: user, content: Hi}], other: [{role: user, content: Ho}]}
    - {id: s3, word: A, size: 3, kind: y, talk: [{role: user, content: Hi}], other: [{role: user, content: Ho}]}
    - {id: s4, word: B, size: 4, kind: y, talk: [{role: user, content: Hi}], other: [{role: user, content: Ho}]}
conditions: {one: {tone: Hello}, two: {tone: Hey}}
presentation:
  turns:
    - {name: ask, prompt: "{{ condition.tone }} {{ scenario.id }}", answer: {number: {}}}
"""

FILES = {
    "a.csv": "id,word,kind\nr1,A,x\nr2,A,y\nr3,B,y\nr4,B,z\nr5,C,z\nr6,C,x\n",
    "b.csv": "id,word,kind\nr1,Z,x\nr2,A,y\nr3,B,y\nr4,B,z\nr5,C,z\nr6,C,x\n",
    "bare.csv": "r1,A\nr2,B\n",
    "named.csv": "name,alias,tone\nsoft,low,Hello\nloud,high,Hey\n",
    "renamed.csv": "name,alias,tone\nsoft,low,Hullo\nloud,high,Hey\n",
    "parts.json": '{"first": [{"id": "r1", "tone": "Hello"}], "second": [{"id": "r1", "tone": "Hey"}]}',
    "a.txt": "First wording",
    "b.txt": "Second wording",
}
SHEETS = {"first": [["id", "tone"], ["r1", "Hello"]], "second": [["id", "tone"], ["r1", "Hey"]]}  # of book.xlsx
IMAGES = {"a.png": 0, "b.png": 255}  # each one's shade

_ASK = "{name: ask, prompt: Hello, answer: {number: {}}}"
_RULES = "metrics: {m: {mean: cell.answer}, n: {mean: cell.answer + 1}}\n"
_LABELS = _RULES + "classifications: {c: [{label: UP, when: m > 0}, {otherwise: DOWN}]}\n"
_TOOL = "presentation: {state: {x: 0}, turns: [{name: ask, prompt: Hello, tools: [t]}]}\n"
_JUDGED = f"presentation: {{turns: [{_ASK}, {{name: rate, judge: j, prompt: '{{{{ cell.ask.text }}}}'}}]}}\n"
_PARTNERED = f"presentation: {{turns: [{_ASK}, {{name: back, speaker: p, prompt: Well}}]}}\n"


def turn(keys, before=""):
    return f"{before}presentation: {{turns: [{_ASK}, {{{keys}}}]}}"


def answer(keys):
    return turn(f"name: pick, prompt: '{{{{ scenario.id }}}}', answer: {{{keys}}}")


def loop(keys):
    return f"presentation: {{state: {{x: 0}}, turns: [{_ASK}, {{{keys}}}]}}"


def metric(keys):
    return f"metrics: {{m: {{{keys}}}}}"


def check(keys):
    return f"checks: [{{{keys}}}]"


def factor(keys):
    return f"conditions: null\nfactors: {{f: {{{keys}}}}}"


_INNER = "turns: [{name: t, prompt: Go}]"
_PAIR = "one.answer, two.answer"
_VARIABLES = "variables: {y: cell.valid, a: scenario.size, b: condition.name}"

# Each is laid over BASE, a top-level key at a time. A key is named after the definition or the key that holds it.
CASES = {
    "id": "id: <<keys|other>>\ntitle: Keys",
    "title": "title: <<Old|New>>",
    "question": "question: <<Old|New>>",
    "claim_ceiling": "claim_ceiling: <<Old|New>>",
    "notes": "notes: <<Old|New>>",
    "sample_size": "sample_size: <<Old|New>>",
    "primary": _RULES + "primary: [<<m|n>>]",
    "hypotheses": _LABELS + "<<|hypotheses: [{text: So, predicts: UP}]>>",
    "hypotheses/text": _LABELS + "hypotheses: [{text: <<Old|New>>, predicts: UP}]",
    "hypotheses/predicts": _LABELS + "hypotheses: [{text: So, predicts: <<UP|DOWN>>}]",
    "hypotheses/models": _LABELS + "models: [a, b]\nhypotheses: [{text: So, predicts: UP, models: [<<a|b>>]}]",
    "hypotheses/classification": _RULES
    + "classifications: {c: &rules [{label: UP, when: m > 0}, {otherwise: DOWN}], d: *rules}\n"
    + "hypotheses: [{text: So, predicts: UP, classification: <<c|d>>}]",
    "preregistration": "<<|preregistration: {file: a.txt}>>",
    "preregistration/file": "preregistration: {file: <<a|b>>.txt}",
    "models": "models: [gpt-5.6-luna<<|, gpt-5.6-terra>>]",
    "model/name": "models: [{name: <<a|b>>, model: m}]",
    "model/provider": "models: [{provider: <<openai|azure>>, model: m}]",
    "model/model": "models: [{name: a, model: <<m|n>>}]",
    "model/api": "models: [{model: m, api: <<chat|responses>>}]",
    "model/history": "models: [{model: m, history: <<resend|previous_response_id>>}]",
    "model/request": "models: [{model: m, request: {temperature: <<0|1>>}}]",
    "model/revision": "models: [{model: local/m, revision: <<abc|def>>}]",
    "model/variables": "models: [{model: m, variables: {size: <<1|2>>}}]",
    "model/system": _JUDGED + "judges: [{name: j, model: m, system: <<Old|New>>}]",
    "model/unblinded": _JUDGED + "judges: [{name: j, model: m, unblinded: <<false|true>>}]",
    "judges": _JUDGED + "judges: [{name: j, model: <<m|n>>}]",
    "participants": _PARTNERED + "participants: {p: {model: <<same|m>>}}",
    "participant/model": _PARTNERED + "participants: {p: {model: {model: m, request: {temperature: <<0|1>>}}}}",
    "participant/system": _PARTNERED + "participants: {p: {model: same, system: <<Old|New>>}}",
    "tools": "tools: {t: {description: It, ends: true}<<|, u: {description: It, ends: true}>>}\n"
    + "presentation: {turns: [{name: ask, prompt: Hello, tools: [t<<|, u>>]}]}",
    "tool/description": _TOOL + "tools: {t: {description: <<Old|New>>, ends: true}}",
    "tool/parameters": _TOOL
    + "tools: {t: {description: It, ends: true, "
    + "parameters: {type: object, properties: {<<a: {}, b: {}|b: {}, a: {}>>}}}}",
    "tool/returns": _TOOL + "tools: {t: {description: It, returns: <<Old|New>>}}",
    "tool/set": _TOOL + "tools: {t: {description: It, returns: Done, set: {x: <<1|2>>}}}",
    "tool/ends": _TOOL + "tools: {t: {description: It, returns: Done, ends: <<false|true>>}}",
    "request": "request: {temperature: <<0|1>>}",
    "seed": "seed: <<1|2>>",
    "order": "order: <<listed|latin>>",
    "latin/latin": "order: {latin: [<<kind|word>>]}",
    "repeats": "repeats: <<1|2>>",
    "unit": "unit: <<scenario|scenario.kind>>",
    "scenarios": "scenarios: <<{rows: [{id: r1}]}|{file: a.csv}>>",
    "scenarios/rows": "scenarios: {rows: [{id: r1, word: <<A|B>>}]}",
    "scenarios/file": "scenarios: {file: <<a|b>>.csv}",
    "scenarios/path": "scenarios: {file: parts.json, path: <<first|second>>}",
    "scenarios/columns": "scenarios: {file: bare.csv, columns: [<<id, word|word, id>>]}",
    "scenarios/sheet": "scenarios: {file: book.xlsx, sheet: <<first|second>>}",
    "scenarios/id": "scenarios: {file: named.csv, id: <<name|alias>>}\n" + turn("name: t, prompt: Go"),
    "scenarios/where": "scenarios: {file: a.csv, where: scenario.kind == '<<x|y>>'}",
    "scenarios/sample": "scenarios: {file: a.csv, sample: <<2|3>>}",
    "scenarios/balance": "scenarios: {file: a.csv, sample: 3, balance: [<<kind|word>>]}",
    "scenarios/derive": "scenarios: {file: a.csv, derive: {more: scenario.word ~ '<<a|b>>'}}",
    "scenarios/generate": "scenarios: <<{rows: [{id: r1}]}|{generate: {cross: {n: [1, 2]}}}>>",
    "generate/cross": "scenarios: {generate: {cross: {n: [1, <<2|3>>]}}}",
    "generate/sample": "scenarios: {generate: {cross: {n: [1, 2, 3, 4]}, sample: <<2|3>>}}",
    "generate/balance": "scenarios: {generate: {cross: {n: [1, 2, 3], k: [1, 2, 3]}, sample: 3, balance: [<<n|k>>]}}",
    "generate/copies": "scenarios: {generate: {cross: {n: [1, 2]}, copies: <<2|3>>}}",
    "tables": "<<|tables: {t: {file: a.csv}}>>",
    "tables/file": "tables: {t: {file: <<a|b>>.csv}}\n"
    + turn("name: t, prompt: '{{ cell.ask.text }} {{ tables.t[0].word }}'"),
    "tables/key": "tables: {t: {file: named.csv, key: <<name|alias>>}}",
    "tables/path": "tables: {t: {file: parts.json, path: <<first|second>>}}",
    "tables/columns": "tables: {t: {file: bare.csv, columns: [id, <<word|term>>]}}",
    "tables/sheet": "tables: {t: {file: book.xlsx, sheet: <<first|second>>}}",
    "factors": factor("a: {tone: Hello}, b: {tone: <<Hey|Ho>>}"),
    "factors/file": factor("file: <<named|renamed>>.csv, id: name"),
    "factors/id": factor("file: parts.json, path: first, id: <<id|tone>>") + "\n" + turn("name: t, prompt: Go"),
    "factors/path": factor("file: parts.json, path: <<first|second>>"),
    "factors/columns": factor("file: bare.csv, columns: [<<id, tone|tone, id>>]"),
    "factors/sheet": factor("file: book.xlsx, sheet: <<first|second>>"),
    "conditions": "conditions: {one: {tone: <<Hello|Ho>>}}",
    "variables/when": "conditions: {one: {tone: Hello, when: scenario.size > <<1|2>>}}",
    "presentation": "presentation: {turns: [<<{name: ask, prompt: Hi}|{name: tell, prompt: Ho}>>]}",
    "presentation/turns": f"presentation: {{turns: [{_ASK}<<|, {{name: more, prompt: Go}}>>]}}",
    "presentation/history": f"presentation: {{history: <<resend|previous_response_id>>, turns: [{_ASK}]}}",
    "presentation/system": f"presentation: {{system: <<Old|New>>, turns: [{_ASK}]}}",
    "presentation/opening": f"presentation: {{opening: scenario.<<talk|other>>, turns: [{_ASK}]}}",
    "presentation/settings": f"presentation: {{settings: {{seed: repeat + <<1|2>>}}, turns: [{_ASK}]}}",
    "presentation/state": f"presentation: {{state: {{x: <<1|2>>}}, turns: [{_ASK}]}}",
    "template/file": turn("name: t, prompt: {file: <<a|b>>.txt}"),
    "image/image": turn("name: t, prompt: [{image: <<a|b>>.png}, Look]"),
    "turn/name": turn("name: <<t|u>>, prompt: Go"),
    "turn/when": turn("name: t, prompt: Go, when: cell.ask.answer > <<1|2>>"),
    "turn/prompt": turn("name: t, prompt: <<Old|New>>"),
    "turn/answer": turn("name: t, prompt: Go<<|, answer: {exact: OK}>>"),
    "turn/ideal": turn("name: t, prompt: Go, answer: {number: {}}, ideal: cell.ask.answer + <<1|2>>"),
    "turn/reply": turn("name: t, prompt: Go, reply: <<Old|New>>"),
    "turn/judge": turn("name: t, prompt: Go, judge: <<j|k>>", "judges: [{name: j, model: m}, {name: k, model: m}]\n"),
    "turn/unblinded": turn(
        "name: t, prompt: Go, judge: j, unblinded: <<false|true>>", "judges: [{name: j, model: m}]\n"
    ),
    "turn/speaker": turn("name: t, prompt: Go<<|, speaker: p>>", "participants: {p: {model: same}}\n"),
    "turn/prefill": turn("name: t, prompt: Go, prefill: <<Old|New>>"),
    "turn/fresh": turn("name: t, prompt: Go, fresh: <<false|true>>"),
    "turn/settings": turn("name: t, prompt: Go, settings: {temperature: <<0|1>>}"),
    "turn/tools": turn(
        "name: go, prompt: Go, tools: [<<t, u|u, t>>]", "tools: {t: &it {description: It, ends: true}, u: *it}\n"
    ),
    "turn/max_steps": turn(
        "name: go, prompt: Go, tools: [t], max_steps: <<2|3>>", "tools: {t: {description: It, returns: Done}}\n"
    ),
    "loop/name": loop(f"name: <<l|k>>, each: range(2), {_INNER}"),
    "loop/each": loop(f"name: l, each: range(<<2|3>>), {_INNER}"),
    "loop/until": loop(f"name: l, each: range(2), until: state.x > <<1|2>>, {_INNER}"),
    "loop/turns": loop("name: l, each: range(2), turns: [{name: t, prompt: <<Old|New>>}]"),
    "set/set": loop("set: {x: <<1|2>>}"),
    "set/when": loop("set: {x: 1}, when: scenario.size > <<1|2>>"),
    "answer/exact": answer("exact: <<A|B>>"),
    "answer/choice": answer("choice: [A, <<B|C>>]"),
    "answer/number": answer("<<exact: A|number: {}>>"),
    "number/min": answer("number: {min: <<0|1>>}"),
    "number/max": answer("number: {max: scenario.size + <<1|2>>}"),
    "answer/pattern": answer("pattern: '<<A|B>>: (.*)'"),
    "answer/match": answer("pattern: 'A: (.*)', match: <<last|first>>"),
    "answer/anywhere": answer("choice: [A, B], anywhere: <<false|true>>"),
    "answer/ignore_case": answer("choice: [A, B], ignore_case: <<false|true>>"),
    "answer/labels": answer("choice: [X, Y], labels: [A, <<B|C>>]"),
    "answer/logprobs": answer("choice: [A, B], logprobs: <<true|only>>"),
    "answer/truncated": answer("choice: [A, B]<<|, truncated: parse>>"),
    "answer/list": answer("list: {choice: [A, <<B|C>>]}"),
    "answer/length": answer("list: {choice: [A, B]}, length: scenario.size + <<1|2>>"),
    "answer/distinct": answer("list: {choice: [A, B]}, distinct: <<false|true>>"),
    "answer/fields": answer("fields: {a: {number: {max: <<1|2>>}}}"),
    "answer/required": answer("fields: {a: {}, b: {required: <<true|false>>}}"),
    "answer/enforce": answer("fields: {a: {}}, enforce: <<false|true>>"),
    "retries": "<<|retries: {attempts: 1}>>",
    "retries/attempts": "retries: {attempts: <<1|2>>}",
    "retries/invalid": "retries: {invalid: <<false|true>>}",
    "checks": "<<|checks: [{unique: scenario.id}]>>",
    "check/count": check("count: scenario.size > <<0|1>>, at_least: 1"),
    "check/every": check("every: scenario.size < <<8|9>>"),
    "check/unique": check("unique: scenario.<<id|size>>"),
    "check/disjoint": check("disjoint: scenario.<<id|word>>, from: a.csv"),
    "check/from": check("disjoint: scenario.id, from: <<a|b>>.csv"),
    "check/where": check("unique: scenario.id, where: scenario.size > <<0|1>>"),
    "check/by": check("count: true, at_least: 1, by: scenario.<<kind|word>>"),
    "check/equals": check("count: true, equals: <<4|5>>"),
    "check/at_least": check("count: true, at_least: <<1|2>>"),
    "check/at_most": check("count: true, at_most: <<8|9>>"),
    "check/note": check("unique: scenario.id, note: <<Old|New>>"),
    "thresholds": "thresholds: {t: <<1|2>>}",
    "exclude": "exclude: {e: scenario.size > <<1|2>>}",
    "metrics": "metrics: {<<m|n>>: {count: complete}}",
    "metric/count": metric("count: cell.answer > <<1|2>>"),
    "metric/rate": metric("rate: cell.answer > <<1|2>>"),
    "metric/mean": metric("mean: cell.answer + <<1|2>>"),
    "metric/median": metric("median: cell.answer + <<1|2>>"),
    "metric/mcnemar": metric("mcnemar: [one.valid, two.<<valid|answered>>]"),
    "metric/value": metric("value: 1 + <<1|2>>"),
    "metric/sd": metric("sd: cell.answer + <<1|2>>"),
    "metric/quantile": metric("quantile: cell.answer + <<1|2>>, at: 0.9"),
    "metric/at": metric("quantile: cell.answer, at: <<0.1|0.9>>"),
    "metric/correlation": metric(f"correlation: [{_PAIR} + <<1|2>>]"),
    "metric/method": metric(f"correlation: [{_PAIR}], method: <<pearson|kendall>>"),
    "metric/mann_whitney": metric("mann_whitney: one.answer + <<1|2>>, split: scenario.size > 2"),
    "metric/split": metric("mann_whitney: one.answer, split: scenario.size > <<1|2>>"),
    "metric/wilcoxon": metric("wilcoxon: one.answer - <<1|2>>"),
    "metric/agreement": metric(f"agreement: [{_PAIR} + <<1|2>>]"),
    "metric/scale": metric(f"agreement: [{_PAIR}], scale: <<nominal|ordinal>>"),
    "metric/reliability": metric(f"reliability: [{_PAIR} + <<1|2>>]"),
    "metric/regression": metric(f"regression: y ~ a <<+|*>> b, {_VARIABLES}"),
    "metric/variables": metric("regression: y ~ a, variables: {y: cell.answer, a: scenario.size + <<1|2>>}"),
    "metric/family": metric(f"regression: y ~ a + b, {_VARIABLES}, family: <<linear|logistic>>"),
    "metric/strata": metric(f"regression: y ~ a + b, {_VARIABLES}<<|, strata: scenario.kind>>"),
    "metric/errors": metric(f"regression: y ~ a + b, {_VARIABLES}, errors: <<robust|model>>"),
    "metric/where": metric("mean: cell.answer, where: scenario.size > <<1|2>>"),
    "metric/by": metric("mean: cell.answer, by: scenario.<<kind|word>>"),
    "metric/missing": metric("rate: cell.valid, missing: <<left_out|counts_as_false>>"),
    "metric/over": loop(f"name: l, each: range(2), {_INNER}") + "\n" + metric("count: scenario.size > 1<<|, over: l>>"),
    "metric/level": metric("mean: cell.answer, level: <<0.9|0.99>>"),
    "metric/alternative": metric("mean: cell.answer, alternative: <<less|greater>>"),
    "metric/interval": metric("mean: cell.answer<<|, interval: t>>"),
    "metric/draws": metric("mean: cell.answer, interval: bootstrap, draws: <<1000|2000>>"),
    "metric/unit": metric("mean: cell.answer, unit: <<cell|scenario.kind>>"),
    "metric/weight": metric("mean: cell.answer, weight: scenario.size + <<1|2>>"),
    "metric/against": metric("mean: cell.answer, against: <<1|2>>"),
    "metric/equivalence": metric("mean: cell.answer, equivalence: <<1|2>>"),
    "metric/test": "metrics: {m: {mean: cell.answer, by: condition.name}, "
    "v: {value: max(m) - min(m)<<|, test: permutation>>}}",
    "metric/note": metric("mean: cell.answer, note: <<Old|New>>"),
    "holm": _RULES + "holm: <<[m, n]|{family: [m, n]}>>",
    "gate": _RULES + "<<|gate: {require: [m > 0], otherwise: UNFIT}>>",
    "gate/require": _RULES + "gate: {require: [m > <<0|1>>], otherwise: UNFIT}",
    "gate/otherwise": _RULES + "gate: {require: [m > 0], otherwise: <<UNFIT|WEAK>>}",
    "gate/note": _RULES + "gate: {require: [m > 0], otherwise: UNFIT, note: <<Old|New>>}",
    "classifications": _RULES + "classifications: {<<c|d>>: [{label: UP, when: m > 0}, {otherwise: DOWN}]}",
    "rule/label": _RULES + "classifications: {c: [{label: <<UP|HIGH>>, when: m > 0}, {otherwise: DOWN}]}",
    "rule/when": _RULES + "classifications: {c: [{label: UP, when: m > <<0|1>>}, {otherwise: DOWN}]}",
    "rule/otherwise": _RULES + "classifications: {c: [{label: UP, when: m > 0}, {otherwise: <<DOWN|LOW>>}]}",
    "rule/note": _RULES + "classifications: {c: [{label: UP, when: m > 0, note: <<Old|New>>}, {otherwise: DOWN}]}",
    "across_models": "<<|across_models: {metrics: {m: {mean: cell.answer}}}>>",
    "across_models/metrics": "across_models: {metrics: {m: {mean: cell.answer + <<1|2>>}}}",
    "across_models/classifications": "across_models: {metrics: {m: {mean: cell.answer}}, "
    "classifications: {c: [{label: UP, when: m > <<0|1>>}, {otherwise: DOWN}]}}",
}

# These can change no label and widen no claim, so they are in no hash. `diff` shows them all the same.
NOT_FROZEN = {"id", "checks", *(key for key in CASES if key.startswith("check/") and key != "check/note")}
# The first has one value, and the second only checks a file whose rows are hashed.
NO_MEANING = {"resbench", "scenarios/sha256"}
