resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {file: files/words.csv}
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  turns:
    - name: pick
      prompt: Choose.
      answer: {exact: OK, anywhere: true}  # ← only with a choice, a number or a list; remove
