resbench: 1
id: retried
models: [gpt-5.6-luna]
request: {max_output_tokens: 50}
seed: 3
order: listed
retries: {invalid: true, attempts: 3}
scenarios:
  rows: [{"id": "bare"}, {"id": "prose"}, {"id": "unread"}, {"id": "article"}, {"id": "musing"}, {"id": "marked"}, {"id": "thought"}, {"id": "korean"}]
conditions:
  only: {}
presentation:
  turns:
    - name: first
      prompt: "Question {{ scenario.id }}: A, B, C or D?"
      answer: {choice: [A, B, C, D], anywhere: true}
    - name: close
      prompt: Say OK
      answer: {exact: OK}
metrics:
  read: {rate: cell.first.valid}
classifications:
  legibility:
    - {label: ALL_READ, when: read == 1}
    - {otherwise: SOME_UNREAD}
