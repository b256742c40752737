resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  state:
    total: state.start + 1  # ← 'start' has no value yet; declare it above
    start: 1
  turns:
    - {name: say, prompt: Go}
