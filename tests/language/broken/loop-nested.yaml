resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  turns:
    - name: round
      each: range(3)
      turns:
        - {name: pick, prompt: "{{ condition.tone }}?", answer: {choice: [J, F]}}
        - {name: inner, each: range(2), turns: [{name: again, prompt: Go}]}  # ← loops do not nest; two loops in a row
