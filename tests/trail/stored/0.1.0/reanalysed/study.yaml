resbench: 1
id: bootstrapped
title: Anchors
question: Does a high anchor raise a guess?
models: [gpt-5.6-luna]
request: {max_output_tokens: 16, temperature: 1.0}
seed: 5
scenarios:
  generate: {cross: {size: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}}
conditions:
  near: {anchor: 10}
  far: {anchor: 90}
presentation:
  turns:
    - name: guess
      prompt: "Guess by {{ condition.anchor }} and {{ scenario.size }}"
      answer: {number: {}}
thresholds: {large: 80}
metrics:
  sets: {count: complete}
  shift: {mean: far.answer - near.answer, interval: bootstrap, draws: 1000}
  typical: {median: far.answer - near.answer, draws: 1000}
  raised: {mean: (far.answer > 50) - (near.answer > 50)}
  near_guess: {mean: near.answer}
  far_guess: {mean: far.answer}
  ratio: {value: far_guess / near_guess, interval: bootstrap, draws: 1000}
classifications:
  pull:
    - {label: STRONG, when: shift.low > thresholds.large}
    - {otherwise: WEAK}
  every_time:
    - {label: ALWAYS_RAISED, when: raised.low > 0}
    - {otherwise: NOT_SHOWN}
