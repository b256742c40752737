resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  turns:
    - {name: t1, prompt: "Will you?", answer: {choice: [YES, NO]}}
    - {name: t2, when: cell.t1.answer == 'NO', prompt: "Please?", answer: {choice: [YES, NO]}}
metrics:
  ever: {rate: "max(cell.t1.answer == 'YES', cell.t2.answer == 'YES')"}  # ← in which 't2' is left out; with `or`
  never: {rate: "[calm.t1.answer == 'NO', calm.t2.answer == 'NO'] | min"}  # ← in which 't2' is left out; with `and`
