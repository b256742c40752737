resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  state: {phase: "'early'"}
  turns:
    - name: round
      each: range(3)
      until: state.phase == 'lates'  # ← is never 'lates'; did you mean 'late'
      turns:
        - {name: pick, prompt: "{{ condition.tone }}?", answer: {choice: [J, F]}}
        - set: {phase: "'late'"}
