resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {file: files/one.json}  # ← files/one.json:1: not a list of rows; write a list
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  turns:
    - {name: pick, prompt: "Say {{ scenario.word }}", answer: {choice: [RED, BLUE]}, ideal: scenario.word}
