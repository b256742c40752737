resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
judges: [{name: critic, model: gpt-5.6-luna}]
presentation:
  state: {mood: condition.tone, copy: state.mood}
  turns:
    - {name: say, prompt: Go}
    - {name: verdict, judge: critic, prompt: "{{ state.copy }}"}  # ← follows from the condition; unblinded: true
