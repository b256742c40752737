resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
tools:
  wait:
    description: Waits.
    parameters:
      type: object
      properties: {hours: {type: integer, minimun: 1}}  # ← no keyword 'minimun'; did you mean 'minimum'
      required: [hour]  # ← no parameter 'hour'; did you mean 'hours'
presentation:
  turns:
    - {name: work, prompt: Go, tools: [wait]}
