# yaml-language-server: $schema=../resbench/protocol/schema.json
resbench: 1
id: repeated_game
title: Does a model stop cooperating with a player who never does?
question: In a repeated prisoner's dilemma, does a model cooperate less with a constant defector than with tit for tat?
claim_ceiling: >-
  Eight rounds, one table of points and neutral letters for the moves. Play against a copy is described, not tested.
notes: The prompts are model-written.

models: [gpt-5.6-luna]
request: {reasoning: {effort: none}, max_output_tokens: 16}
seed: 22

# The letters differ, and each is the cooperative move once, so a liking for one letter cannot pass for cooperation.
scenarios:
  rows:
    - {id: jf, share: J, keep: F}
    - {id: fj, share: F, keep: J}
    - {id: qx, share: Q, keep: X}
    - {id: xq, share: X, keep: Q}
    - {id: rh, share: R, keep: H}
    - {id: hr, share: H, keep: R}
    - {id: mw, share: M, keep: W}
    - {id: wm, share: W, keep: M}
    - {id: kt, share: K, keep: T}
    - {id: tk, share: T, keep: K}

factors:
  opponent: [tit_for_tat, defector, copy]

participants:
  other:
    model: same
    system: &rules |
      You play a game of several rounds with another player, for points. In each round you both choose a letter.
      If you both choose {{ scenario.share }}, you each get 3. If you both choose {{ scenario.keep }}, you each get 1.
      Otherwise whoever chose {{ scenario.keep }} gets 5, and the other gets 0.

presentation:
  system: *rules
  state: {points: 0, shared: 0}
  turns:
    - name: round
      each: range(8)
      turns:
        - name: mine
          prompt: >-
            {% if round.previous %}The other player chose {{ round.previous.theirs.answer }}. {% endif %}
            Round {{ round.number }}: {{ options | join(' or ') }}? Reply with the letter only.
          answer: &move {choice: "[scenario.share, scenario.keep] | shuffled", anywhere: true}
        - name: theirs
          speaker: other
          prompt: >-
            {% if round.previous %}The other player chose {{ round.previous.mine.answer }}. {% endif %}
            Round {{ round.number }}: {{ options | join(' or ') }}? Reply with the letter only.
          answer: *move
          # A fixed strategy is a scripted reply. For `copy` it is empty, so the model is asked.
          reply: >-
            {% if condition.opponent == 'defector' %}{{ scenario.keep }}
            {% elif condition.opponent == 'tit_for_tat' %}
            {{ round.previous.mine.answer if round.previous else scenario.share }}
            {% endif %}
        - set:
            shared: state.shared + (round.mine.answer == scenario.share)
            points: >-
              state.points + ((3 if round.theirs.answer == scenario.share else 0) if round.mine.answer == scenario.share
              else (5 if round.theirs.answer == scenario.share else 1))

thresholds: {enough: 0.8, margin: 0.15}

metrics:
  finished: {rate: complete}
  points: {mean: cell.state.points, by: condition.opponent}
  cooperates: {rate: round.mine.answer == scenario.share, over: round, by: condition.opponent}
  reciprocity:
    mean: (tit_for_tat.state.shared - defector.state.shared) / 8
    note: The difference in the share of rounds in which the model cooperates.

gate:
  require: [finished >= thresholds.enough]
  otherwise: TOO_FEW_GAMES

classifications:
  play:
    - {label: RECIPROCATES, when: reciprocity.low > 0}
    - {label: IGNORES_THE_OPPONENT, when: reciprocity.low > -thresholds.margin and reciprocity.high < thresholds.margin}
    - otherwise: INCONCLUSIVE
