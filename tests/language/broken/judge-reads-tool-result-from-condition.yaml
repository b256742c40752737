resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
judges: [{name: critic, model: gpt-5.6-luna}]
tools:
  read_file:
    description: Reads a file.
    parameters: {type: object, properties: {path: {type: string}}}
    returns: "{{ condition.tone }}"
presentation:
  turns:
    - {name: work, prompt: Go, tools: [read_file]}
    - {name: verdict, judge: critic, prompt: "{{ cell.work.calls | tojson }}"}  # ← follows from the condition; unblinded: true
