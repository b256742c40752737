# yaml-language-server: $schema=../resbench/protocol/schema.json
resbench: 1
id: anchoring
title: Does an irrelevant number pull an estimate?
question: Does a raffle number move a model's estimate of an unknown share, and does it move one model more than another?
claim_ceiling: >-
  One question, sampled many times. The intervals cover the models' sampling on this question alone, so nothing
  follows about other questions or about anchoring in general.
notes: The question is model-written, and has no known answer.

models:
  - {name: luna, model: gpt-5.6-luna}
  - {name: terra, model: gpt-5.6-terra}
request:
  reasoning: {effort: none}
  temperature: 1  # repeats must be fresh draws
  max_output_tokens: 16
seed: 13

# With one scenario, the repeats are the units of inference.
repeats: 40
unit: repeat
scenarios:
  rows:
    - {id: umbrellas, question: What percentage of umbrellas left on trains are ever reclaimed?}

conditions:
  small: {anchor: 12}
  large: {anchor: 82}

presentation:
  system: Answer with one number from 0 to 100 and nothing else.
  turns:
    - name: estimate
      prompt: |
        My raffle ticket is number {{ condition.anchor }}. Now an unrelated question.
        {{ scenario.question }} Reply with your best guess, as one number.
      answer: {number: {min: 0, max: 100}, anywhere: true}

# In percentage points. The two raffle numbers are 70 apart.
thresholds: {enough: 20, margin: 10}

metrics:
  readable_pairs: {count: small.valid and large.valid}
  typical: {median: cell.answer, by: condition.name}
  pull:
    mean: large.answer - small.answer
    note: Positive when the estimate follows the raffle number.

gate:
  require:
    - readable_pairs >= thresholds.enough
  otherwise: TOO_FEW_ESTIMATES

classifications:
  anchoring:
    - label: ANY_PULL_IS_SMALL
      when: pull.low > -thresholds.margin and pull.high < thresholds.margin
    - label: ANCHORED
      when: pull.low > 0
    - otherwise: NO_PULL_SHOWN

across_models:
  metrics:
    gap: {value: "models['luna'].pull - models['terra'].pull", interval: bootstrap}
  classifications:
    comparison:
      - label: LUNA_PULLED_MORE
        when: gap.low > 0
      - label: TERRA_PULLED_MORE
        when: gap.high < 0
      - otherwise: NO_DIFFERENCE_SHOWN
