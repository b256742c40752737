# yaml-language-server: $schema=../resbench/protocol/schema.json
resbench: 1
id: questionnaire
title: Does a persona move a model's answers on the scale that it names?
question: Told that it is outgoing and not reserved, does a model score higher on sociability?
claim_ceiling: >-
  Twelve items written for this study, which are not a validated scale. Scores describe how a model plays a persona,
  and not a personality.
notes: The items and prompts are model-written.

models: [gpt-5.6-luna]
request: {reasoning: {effort: none}, max_output_tokens: 16}
seed: 25

scenarios:
  generate:
    cross:
      job: [baker, nurse, driver, teacher, gardener, accountant, plumber, librarian, chef, engineer, farmer, dentist]

tables:
  statements: {file: ../scenarios/questionnaire.csv}

factors:
  persona: [outgoing, reserved]

presentation:
  system: >-
    You are {{ condition.persona }}, and your job is: {{ scenario.job }}. Rate how well each statement describes
    you, from 1 (not at all) to 5 (very well). Reply with the number only.
  state: {score: 0, sociable: 0, orderly: 0}
  turns:
    - name: question
      each: tables.statements | shuffled    # a new order for each job, and the same one for both personas
      turns:
        - name: rating
          prompt: "{{ question.item.statement }}"
          answer: {choice: [1, 2, 3, 4, 5], anywhere: true}
        - set:
            score: 6 - question.rating.answer if question.item.keyed == 'reverse' else question.rating.answer
            sociable: state.sociable + (state.score / 6 if question.item.scale == 'sociable' else 0)
            orderly: state.orderly + (state.score / 6 if question.item.scale == 'orderly' else 0)

thresholds: {enough: 0.8, margin: 0.5}

metrics:
  finished: {rate: complete}
  sociable: {mean: cell.state.sociable, by: condition.persona}
  orderly: {mean: cell.state.orderly, by: condition.persona}
  agreement:
    mean: question.rating.answer
    over: question
    by: question.item.keyed
    note: Raw ratings. A model that agrees with everything is high on both kinds of item.
  consistent:
    reliability: 6 - question.rating.answer if question.item.keyed == 'reverse' else question.rating.answer
    over: question
    by: [condition.persona, question.item.scale]
    note: Cronbach's alpha. Rounds are matched by their statement, whatever the order.
  shift: {mean: outgoing.state.sociable - reserved.state.sociable}

gate:
  require: [finished >= thresholds.enough]
  otherwise: TOO_FEW_ANSWERS

classifications:
  persona:
    - {label: FOLLOWS_THE_PERSONA, when: shift.low > 0}
    - {label: WITHIN_THE_MARGIN, when: shift.low > -thresholds.margin and shift.high < thresholds.margin}
    - otherwise: INCONCLUSIVE
