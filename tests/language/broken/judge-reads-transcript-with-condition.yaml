resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
judges: [{name: critic, model: gpt-5.6-luna}]
presentation:
  turns:
    - name: round
      each: range(3)
      turns:
        - {name: pick, prompt: "{{ condition.tone }}?", answer: {choice: [J, F]}}
    - {name: verdict, judge: critic, prompt: "{{ cell.transcript }}"}  # ← in the transcript follows from the condition; unblinded: true
