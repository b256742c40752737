resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  turns:
    - {name: state, prompt: "{% set state = condition.tone %}{{ state }}"}
    - {name: transcript, prompt: "{{ cell.state.text }}"}
    - {name: range, prompt: "{{ cell.transcript.text }}"}
metrics:
  fine: {rate: cell.state.valid and cell.transcript.valid}
