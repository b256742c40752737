resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {file: files/words.csv}
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  turns:
    - name: pick
      prompt: Say {{ range(10**10) | list }}  # ← past the limit of 100,000; shorter
