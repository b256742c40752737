resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  turns:
    - name: round
      each: range(3)
      turns:
        - {name: ask, prompt: "You said {{ round.previous.ask.text }}"}  # ← would print a null; is null in round 1
