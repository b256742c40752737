resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios:
  rows:
    - {name: a, word: RED}  # ← no id in 'id'; add `id: _row`
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  turns:
    - {name: pick, prompt: "Say {{ scenario.word }}", answer: {choice: [RED, BLUE]}, ideal: scenario.word}
