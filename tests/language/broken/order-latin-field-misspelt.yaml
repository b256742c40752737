resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
order: {latin: [itms]}  # ← no field 'itms'; did you mean 'items'
presentation:
  turns:
    - {name: say, prompt: Go}
