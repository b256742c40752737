resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
tools:
  wait: {description: Waits.}  # ← no turn offers the tool 'wait'; add it to a turn's
presentation:
  turns:
    - {name: work, prompt: Go}
