resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
tools:
  read:
    description: Reads.
    parameters: {type: object, properties: {id: {type: string}}}
    returns: "{{ args.id + 1 }}"  # ← cannot be rendered; agree with the types
presentation:
  turns:
    - {name: work, prompt: Go, tools: [read]}
