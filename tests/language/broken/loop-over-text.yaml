resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  turns:
    - name: round
      each: condition.tone  # ← is not a list; give a list
      turns:
        - {name: pick, prompt: "{{ condition.tone }}?", answer: {choice: [J, F]}}
