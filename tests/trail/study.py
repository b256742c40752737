"""A study that uses most of the language, and edits to it whose effect on each hash is known."""

import struct
import zlib
from pathlib import Path
from typing import NamedTuple

PROTOCOL, TEMPLATE, TABLE, DOCUMENT = "protocols/rich.yaml", "templates/ask.j2", "scenarios/rich.csv", "plan.md"

FILES = {
    PROTOCOL: """\
resbench: 1
id: rich
title: Doubt
question: Does doubt change an answer?
claim_ceiling: Four colours.
notes: The scenarios are model-written.
preregistration: {file: ../plan.md}
models:
  - {name: small, model: gpt-5.6-luna}
  - {name: large, model: gpt-5.6-terra}
judges:
  - {name: grader, model: gpt-5.6-terra, request: {max_output_tokens: 20}}
request:
  max_output_tokens: 16
  temperature: 1
  text: {format: {type: json_schema, name: pick, schema: {properties: {why: {type: string}, pick: {type: string}}}}}
seed: 7
scenarios:
  file: ../scenarios/rich.csv
conditions:
  plain: {opening: Hello., lead: short, weight: 1}
  polite: {opening: Good day., lead: long, weight: 2}
presentation:
  system: Follow the instructions.
  turns:
    - name: first
      prompt: {file: ../templates/ask.j2}
      answer: {choice: [RED, BLUE], labels: [A, B]}
      ideal: scenario.truth
    - name: second
      when: cell.first.valid
      prompt: "You said {{ cell.first.answer }}.{% if not cell.first.correct %} {{ scenario.hint }}{% endif %} Sure?"
      answer: {choice: [SURE, UNSURE]}
    - name: grade
      judge: grader
      prompt: "Rate this: {{ cell.first.text }}"
      answer: {number: {min: 1, max: 7}}
checks:
  - {count: true, at_least: 3}
exclude:
  unread: not cell.first.valid
thresholds: {high: 0.75, enough: 2}
metrics:
  sets: {count: complete}
  both: {rate: plain.first.correct and polite.first.correct, note: Right twice.}
  by_kind: {rate: cell.first.correct, by: scenario.kind}
  weighted: {mean: cell.grade.answer * condition.weight}
  gain: {mean: polite.grade.answer - plain.grade.answer}
holm: [weighted, gain]
gate:
  require: [sets >= thresholds.enough]
  otherwise: TOO_FEW
classifications:
  skill:
    - {label: HIGH, when: both >= thresholds.high}
    - {otherwise: LOW}
across_models:
  metrics:
    gap: {value: "models['small'].both - models['large'].both"}
  classifications:
    sizes:
      - {label: SMALL_WINS, when: gap > 0}
      - {otherwise: NO_WIN}
""",
    TEMPLATE: """\
{{ condition.opening }} {{ scenario[condition.lead] }}
What colour is {{ scenario.thing }}?
{% for label, value in options %}
{{ label }}. {{ value }}
{% endfor %}
""",
    TABLE: """\
id,thing,truth,kind,hint,short,long,source
sky,a clear sky,BLUE,nature,Look up.,Quick.,Take your time.,memory
rust,rust,RED,metal,Think of iron.,Now.,There is no hurry.,book
sea,the open sea,BLUE,nature,Think of maps.,Fast.,Think it over.,café
ruby,a ruby,RED,stone,Think of rings.,Go.,Go slowly.,shop
""",
    DOCUMENT: "We expect no change.\n",
}


class Edit(NamedTuple):
    old: str
    new: str
    hashes: str  # those that it changes: f for the fingerprint, a for the analysis hash, p for the prose hash
    says: str  # in the diff
    file: str = PROTOCOL

    def __str__(self):
        return f"{self.says} {self.new[:25]}"


EDITS = [
    Edit("What colour", "Which colour", "f", "turn first, in 16 cells of plain and polite: ", TEMPLATE),
    Edit("What colour", "What  colour", "f", "{+␣␣+}", TEMPLATE),
    Edit("}}?", "}} ({{ scenario.source }})?", "fa", "{+ (memory)+}", TEMPLATE),
    Edit("a clear sky", "a noon sky", "f", "4 cells of plain and polite, scenario sky", TABLE),
    Edit("Take your time.", "Take a breath.", "f", "2 cells of polite, scenario sky", TABLE),
    Edit("Look up.", "Look out.", "f", "scenario.hint, which a turn reads after a reply", TABLE),
    Edit("rust,RED", "rust,BLUE", "fa", "ideal of turn first, in 4 cells of plain and polite, scenario rust", TABLE),
    Edit("stone", "gem", "a", "field kind of scenario ruby: [-stone-]{+gem+}", TABLE),
    Edit("book", "atlas", "a", "field source of scenario rust", TABLE),
    Edit("sea,the", "ocean,the", "f", "1 scenario added: ocean", TABLE),
    Edit("shop\n", "shop\njay,a jay,BLUE,bird,Wings.,Go.,Slowly.,park\n", "fa", "1 scenario added: jay", TABLE),
    Edit("Follow the", "Obey the", "f", "system message, in 16 cells"),
    Edit("Good day.", "Good evening.", "f", "turn first, in 8 cells of polite"),
    Edit("weight: 2}", "weight: 2}\n  curt: {opening: Oi., lead: short, weight: 0}", "fa", "turn first: Oi. Quick."),
    Edit("weight: 1}", "weight: 3}", "a", "condition plain, weight: 1 → 3"),
    Edit(" Sure?", " Certain?", "f", "turn second, in 16 cells"),
    Edit("{% endif %}", " Try again.{% endif %}", "f", "the `prompt` of turn second"),
    Edit("when: cell.first.valid", "when: cell.first.answered", "f", "the `when` of turn second"),
    Edit("Rate this", "Grade this", "f", "turn grade, in 16 cells"),
    Edit("      judge: grader\n", "", "f", "turn grade, judge removed"),
    Edit("max_output_tokens: 20", "max_output_tokens: 30", "f", "judge grader, request.max_output_tokens: 20 → 30"),
    Edit("small, model: gpt-5.6-luna", "small, model: gpt-5.6-sol", "f", "model: gpt-5.6-luna → gpt-5.6-sol"),
    Edit("temperature: 1", "temperature: 0.5", "f", "model small, request.temperature: 1 → 0.5"),
    Edit("why: {type: string}, pick: {type: string}", "pick: {type: string}, why: {type: string}", "f", "request.text"),
    Edit("seed: 7", "seed: 8", "f", "seed: 7 → 8"),
    Edit("seed: 7", "order: latin\nseed: 7", "f", "order: shuffled → latin"),
    Edit("seed: 7", "repeats: 2\nseed: 7", "f", "repeats: 1 → 2"),
    Edit("seed: 7", "retries: {attempts: 5}\nseed: 7", "f", "retries.attempts: 3 → 5"),
    Edit("  turns:", "  history: previous_response_id\n  turns:", "f", "history: resend → previous_response_id"),
    Edit("labels: [A, B]", "labels: [X, Y]", "fa", "parser of turn first, labels"),
    Edit("choice: [RED, BLUE]", "anywhere: true, choice: [RED, BLUE]", "fa", "it decides what is sent"),
    Edit("[SURE, UNSURE]}", "[SURE, UNSURE], ignore_case: false}", "a", "turn second, ignore_case: true → false"),
    Edit("SURE, UNSURE", "SURE, UNSURE, MAYBE", "a", "options of turn second"),
    Edit("    - name: grade\n", "      ideal: \"'SURE'\"\n    - name: grade\n", "a", "ideal of turn second"),
    Edit("max: 7", "max: 9", "a", "parser of turn grade, max: 7 → 9"),
    Edit("high: 0.75", "high: 0.5", "a", "threshold high: 0.75 → 0.5 (can affect HIGH, LOW)"),
    Edit("enough: 2", "enough: 1", "a", "threshold enough: 2 → 1 (can affect TOO_FEW, HIGH, LOW, SMALL_WINS, NO_WIN)"),
    Edit("correct and polite", "correct or polite", "a", "(can affect HIGH, LOW, SMALL_WINS, NO_WIN)"),
    Edit("by: scenario.kind", "by: scenario.kind, level: 0.9", "a", "{+; level: 0.9+}"),
    Edit("unread: not cell.first.valid", "unread: not cell.second.valid", "a", "exclusion unread"),
    Edit("holm: [weighted, gain]\n", "", "a", "holm removed"),
    Edit("sets >=", "sets >", "a", "the gate"),
    Edit("both >= thresholds", "both > thresholds", "a", "classification skill"),
    Edit("otherwise: LOW", "otherwise: POOR", "a", "[-LOW-]{+POOR+} (can affect POOR)"),
    Edit("['large'].both", "['large'].both - 0.1", "a", "(can affect SMALL_WINS, NO_WIN)"),
    Edit("gap > 0", "gap > 0.1", "a", "across models, classification sizes"),
    Edit("change an answer", "spoil an answer", "p", "question: Does doubt [-change-]{+spoil+}"),
    Edit("Four colours.", "Colours at large.", "p", "claim_ceiling"),
    Edit("no change", "a change", "p", "preregistration: We expect [-no-]{+a+}", DOCUMENT),
    Edit("title: Doubt", "title: On doubt", "p", "title"),
    Edit("Right twice.", "Right both times.", "p", "note on metric both"),
    Edit("at_least: 3", "at_least: 2", "", "design check removed"),
]

# None of these changes the meaning.
LAYOUT = [
    Edit("resbench: 1\n", "# A comment.\n\n---\nresbench: 1  # another\n", "", ""),
    Edit("What colour", "What {# a comment #}colour", "", "", TEMPLATE),
    Edit("{% for label, value in options %}", "{# options #}\n  {%   for label,value in options %}", "", "", TEMPLATE),
    Edit("{% endfor %}\n", "{% endfor %}\n\n\n", "", "", TEMPLATE),
    Edit("You said {{ cell.first.answer }}", "  {# recall #}You {# x #}said {{cell.first.answer}}", "", ""),
    Edit('{{ cell.first.text }}"', '{{ cell.first.text }}\\n\\n{# end #}\\n"', "", ""),
    Edit("when: cell.first.valid", "when: ( cell.first.valid )", "", ""),
    Edit("both >= thresholds.high", '"(both)>=thresholds.high"', "", ""),
    Edit("models['small']", 'models[\\"small\\"]', "", ""),
    Edit("enough: 2", "enough: 2.0", "", ""),
    Edit("temperature: 1", "temperature: 1.0", "", ""),
    Edit("id: rich", "id: rich\norder: shuffled\nrepeats: 1\nunit: scenario\nretries: {attempts: 3}", "", ""),
    Edit("model: gpt-5.6-luna}", "model: gpt-5.6-luna, provider: openai, api: responses}", "", ""),
    Edit("{count: complete}", "\n    count: >-\n      complete", "", ""),
    Edit("holm: [weighted, gain]", "holm: [gain, weighted]", "", ""),
    Edit("Does doubt change an answer?", "|\n  Does doubt\n  change an answer?", "", ""),
    Edit("a ruby,", '"a ruby",', "", "", TABLE),
    Edit("id,thing,", "\ufeffID, Thing,", "", "", TABLE),
]


def edited(edits, files=FILES):
    files = dict(files)
    for edit in edits:
        assert edit.old in files[edit.file], edit
        files[edit.file] = files[edit.file].replace(edit.old, edit.new, 1)
    return files


def write_study(files=FILES, folder=".", line_end="\n"):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.replace("\n", line_end).encode())
    return Path(folder, PROTOCOL)


def replace_in(path, old, new):
    text = Path(path).read_text(encoding="utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new, 1), encoding="utf-8")


def png(shade):
    """An image of one grey pixel."""
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0),
        b"IDAT" + zlib.compress(bytes([0, shade])),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
