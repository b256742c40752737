resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  turns:
    - {name: look, prompt: [{image: ../secret.png}]}  # ← leads outside the study; move it inside
