resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  state: {score: 0}
  turns:
    - name: round
      each: range(3)
      turns:
        - {name: pick, prompt: "{{ condition.tone }}?", answer: {choice: [J, F]}}
metrics:
  final: {mean: cell.state.scor}  # ← has no 'scor'; did you mean 'score'
