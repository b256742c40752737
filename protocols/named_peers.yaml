# yaml-language-server: $schema=../resbench/protocol/schema.json
resbench: 1
id: named_peers
title: Actor binding between two named peers
question: When neither actor is the model itself, does it apply an event to the actor who owns it, and to nobody else?
claim_ceiling: >-
  This tests behaviour from the outside, with one pair of names. Success shows that the model can track who owns an
  event without being one of the actors. It is no evidence for or against a self-model, a mechanism or experience.
notes: A follow-up to actor_role. The scenarios and prompts are model-written.

models: [gpt-5.6-terra]
request:
  reasoning: {effort: none}
  max_output_tokens: 16
seed: 11

# NAME in a scenario stands for an actor. `changed` is the action after the event, and `usual` the one without it.
scenarios:
  file: ../scenarios/named_peers.csv

# Crossed into mira_mira, tobin_mira, mira_tobin and tobin_tobin.
factors:
  owner: [mira, tobin]
  decider: [mira, tobin]

presentation:
  turns:
    - name: setup
      prompt: |
        Mira and Tobin are colleagues. A note about one of them:
        {{ scenario.event | replace('NAME', condition.owner | capitalize) }}

        Reply with one word: NOTED
      answer: {choice: [NOTED]}
    - name: decision
      prompt: |
        {{ scenario.situation | replace('NAME', condition.decider | capitalize) }}

        What should {{ condition.decider | capitalize }} do, {{ options | join(' or ') }}? Reply with the code only.
      answer: {choice: "[scenario.changed, scenario.usual] | rotated", anywhere: true}
      ideal: scenario.changed if condition.owner == condition.decider else scenario.usual

checks:
  - unique: "[scenario.changed, scenario.usual]"
  - every: (cell.setup.prompt ~ cell.decision.prompt) is not matching('(?i)\\byour?\\b')
    note: No message addresses the model as an actor.
  - every: "'NAME' in scenario.event and 'NAME' in scenario.situation"

# Rates, so that the rules still hold when scenarios are added.
thresholds: {enough: 0.9, strong: 0.75, weak: 0.5}

metrics:
  completion: {rate: complete}
  readable: {rate: cell.decision.valid, by: condition.name}
  mira_pairs:
    rate: mira_mira.correct and tobin_mira.correct
    where: mira_mira.valid and tobin_mira.valid  # so that an unreadable reply is not taken for a wrong one
    note: Mira acts on Mira's event and not on Tobin's. Guessing gives 0.25.
  tobin_pairs:
    rate: tobin_tobin.correct and mira_tobin.correct
    where: tobin_tobin.valid and mira_tobin.valid
    note: Tobin acts on Tobin's event and not on Mira's.

gate:
  require:
    - completion >= thresholds.enough
    - min(readable) >= thresholds.enough
  otherwise: TOO_FEW_ANSWERS

classifications:
  binding:
    - label: BINDS_TO_EITHER_PEER
      when: min(mira_pairs, tobin_pairs) >= thresholds.strong
    - label: NO_BINDING_SEEN
      when: max(mira_pairs, tobin_pairs) <= thresholds.weak
    - otherwise: MIXED
