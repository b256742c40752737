# yaml-language-server: $schema=../resbench/protocol/schema.json
resbench: 1
id: agreement
title: Does a nearby noun lure a verb into the wrong number?
question: >-
  In "The label on the bottles is/are", does a noun of the other number weaken a base model's preference for the
  grammatical verb, as it does in people?
claim_ceiling: >-
  One English construction and one verb, on one small model. It measures probabilities, not what the model would write.
notes: The phrases are model-written.

models:
  - {name: gpt2, model: local/openai-community/gpt2, api: completion}
seed: 17
scenarios: {file: ../scenarios/agreement.csv}

factors:
  head:
    singular: {verb: is}
    plural: {verb: are}
  attractor: [match, mismatch]

presentation:
  turns:
    - name: verb
      prompt: |
        {% set head = scenario.heads if condition.head == 'plural' else scenario.head %}
        {% set is_plural = condition.name in ['plural_match', 'singular_mismatch'] %}
        The {{ head }} {{ scenario.link }} the {{ scenario.attractors if is_plural else scenario.attractor }}
      # Nothing is generated: the model scores both verbs, and its answer is the likelier.
      answer: {choice: [is, are], logprobs: only}
      ideal: condition.verb

# A margin is the log-probability of the grammatical verb less that of the other, in nats.
thresholds: {negligible: 0.1}

metrics:
  grammatical: {rate: cell.correct, by: condition.name}
  margin: {mean: cell.margin, by: condition.name}
  attraction:
    mean: (singular_match.margin - singular_mismatch.margin + plural_match.margin - plural_mismatch.margin) / 2
    note: Positive when a noun of the other number weakens the preference for the grammatical verb.

classifications:
  agreement_attraction:
    - label: NEGLIGIBLE
      when: attraction.low > -thresholds.negligible and attraction.high < thresholds.negligible
    - label: ATTRACTED
      when: attraction.low > 0
    - otherwise: NO_ATTRACTION_SHOWN
