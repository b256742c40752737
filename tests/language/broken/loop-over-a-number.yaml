resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  turns:
    - {name: round, each: 5, turns: [{name: say, prompt: Go}]}  # ← 5 is not a list; write range(5)
