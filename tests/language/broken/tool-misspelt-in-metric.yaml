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
presentation:
  turns:
    - {name: work, prompt: Go, tools: [read_file]}
metrics:
  reads: {rate: "'read_fil' in cell.work.called"}  # ← is never 'read_fil'; did you mean 'read_file'
