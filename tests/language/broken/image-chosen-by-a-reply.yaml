resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  turns:
    - {name: pick, prompt: Go, answer: {choice: [J, F]}}
    - {name: look, prompt: [{image: "{{ cell.pick.answer }}.png"}]}  # ← must be known before the run; choose it by the scenario
