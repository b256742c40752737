resbench: 1
id: seeded
models:
  - {name: coin, model: gpt-5.6-luna, api: chat}
request: {seed: 11, max_completion_tokens: 16}
seed: 5
repeats: 3
order: listed
scenarios: {rows: [{id: toss}, {id: spin}]}
conditions:
  only: {}
presentation:
  turns:
    - {name: call, prompt: "The {{ scenario.id }}. Say HEADS", answer: {choice: [HEADS, TAILS]}}
metrics:
  heads: {rate: cell.answer == 'HEADS'}
classifications:
  coin:
    - {label: BIASED, when: heads > 0.9}
    - {otherwise: FAIR}
