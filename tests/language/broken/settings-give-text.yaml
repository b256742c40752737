resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  settings: {temperature: condition.tone}  # ← 'temperature' cannot be 'low'; write a number
  turns:
    - {name: say, prompt: Go}
