resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios:
  rows: [{id: a, flag: ja}, {id: b, flag: nein}, {id: c, flag: ""}]
conditions: {calm: {}}
presentation:
  turns:
    - name: pick
      prompt: "{% if scenario.flag %}Quick!{% endif %} Go."  # ← would all be true; compare it
