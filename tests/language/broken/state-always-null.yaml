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
        - {name: why, when: round.pick.answer == 'F', prompt: Why, answer: {number: {}}}
        - set: {score: round.why.answer}  # ← null although every reply is valid; default
