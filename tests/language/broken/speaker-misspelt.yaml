resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
participants: {rival: same}
presentation:
  turns:
    - {name: mine, prompt: Go}
    - {name: theirs, prompt: Go, speaker: rivel}  # ← no participant 'rivel'; did you mean 'rival'
