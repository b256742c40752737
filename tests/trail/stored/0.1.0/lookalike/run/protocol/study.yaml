resbench: 1
id: lookalike
models: [gpt-5.6-luna]
request: {max_output_tokens: 16}
seed: 5
order: listed
scenarios:
  rows:
    - {id: digits, offered: [1, 0]}
    - {id: words, offered: [true, false]}
    - {id: letters, offered: [Y, N]}
    - {id: truths, offered: [true, false]}
conditions:
  only: {}
presentation:
  turns:
    - name: pick
      prompt: "For {{ scenario.id }}, not {{ options[1] }}. Say {{ options[0] }}"
      answer: {choice: scenario.offered}
metrics:
  read: {rate: cell.valid}
classifications:
  legibility:
    - {label: ALL_READ, when: read == 1}
    - {otherwise: SOME_UNREAD}
