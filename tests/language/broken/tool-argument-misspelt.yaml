resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
tools:
  read_file:
    description: Reads a file.
    parameters: {type: object, properties: {path: {type: string}}}
    returns: "{{ args.pth }}"  # ← 'args' has no 'pth'; did you mean 'path'
presentation:
  turns:
    - {name: work, prompt: Go, tools: [read_file]}
