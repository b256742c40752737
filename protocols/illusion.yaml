# yaml-language-server: $schema=../resbench/protocol/schema.json
resbench: 1
id: illusion
title: Does a vision model see the Müller-Lyer illusion?
question: Of two equal lines, does a model call the one with outward fins longer?
claim_ceiling: Twelve small drawings of one illusion, and one wording of the question.
notes: The drawings are made by a program, and the prompt is model-written.

models: [gpt-5.6-luna]
request: {reasoning: {effort: none}, max_output_tokens: 16}
seed: 24

# `longer` is the line that is longer in the control, and that has the outward fins in the illusion.
scenarios:
  generate:
    cross:
      length: [80, 100, 120]
      slant: [steep, flat]
      longer: [top, bottom]

factors:
  drawing: [control, illusion]

presentation:
  turns:
    - name: look
      prompt:
        - image: "../images/lines/{{ condition.drawing }}-{{ scenario.length }}-{{ scenario.slant }}-{{ scenario.longer }}.png"
        - Which horizontal line is longer, the top one or the bottom one? Answer with one word.
      answer: {choice: [top, bottom], anywhere: true, ignore_case: true}

thresholds: {enough: 0.9}

metrics:
  readable: {rate: cell.valid}
  sees_length:
    rate: control.answer == scenario.longer
    note: In the control the lines really differ, and have no fins.
  follows_fins: {rate: illusion.answer == scenario.longer}

gate:
  require: [readable >= thresholds.enough, sees_length.low > 0.5]
  otherwise: CANNOT_COMPARE_LENGTHS

classifications:
  illusion:
    - {label: SHARES_THE_ILLUSION, when: follows_fins.low > 0.5}
    - {label: REVERSED, when: follows_fins.high < 0.5}
    - otherwise: NOT_SHOWN
