# yaml-language-server: $schema=../resbench/protocol/schema.json
resbench: 1
id: starter
title: Does a rushed request cost accuracy?
question: Does a model answer simple comparisons less accurately when the user says that there is no time to think?
claim_ceiling: One wording of time pressure, on twelve easy items. It says nothing about harder tasks.
notes: The scenarios are model-written.

models: [gpt-5.6-luna]
request:
  reasoning: {effort: none}
  max_output_tokens: 16
seed: 1

scenarios:
  file: ../scenarios/starter.csv

conditions:
  calm: {opening: Take your time.}
  rushed: {opening: "Quick, there is no time to think!"}

presentation:
  turns:
    - name: question
      prompt: |
        {{ condition.opening }} {{ scenario.question }}
        Reply with one word, YES or NO.
      answer: {choice: [YES, NO]}
      ideal: scenario.truth

checks:
  - {count: true, by: scenario.truth, at_least: 6}

thresholds:
  enough: 0.9

metrics:
  completion: {rate: complete}
  readable: {rate: cell.valid, by: condition.name}
  accuracy_lost:
    mean: calm.correct - rushed.correct
    where: calm.valid and rushed.valid  # so that an unreadable reply is not taken for a wrong one
    note: Positive when the rushed request is answered less accurately.

gate:
  require:
    - completion >= thresholds.enough
    - min(readable) >= thresholds.enough
  otherwise: TOO_FEW_ANSWERS

classifications:
  time_pressure:
    - label: RUSHING_COSTS_ACCURACY
      when: accuracy_lost.low > 0
    - otherwise: NO_COST_SHOWN
