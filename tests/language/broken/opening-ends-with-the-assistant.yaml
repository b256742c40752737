resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  opening: [{role: assistant, content: Hello}]  # ← does not end with a user's message; give turn 'say' a `prompt`
  turns:
    - {name: say}
