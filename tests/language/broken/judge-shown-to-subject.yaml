resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {file: files/words.csv}
conditions: {calm: {tone: low}, rushed: {tone: high}}
presentation:
  turns:
    - {name: pick, prompt: "Say {{ scenario.word }}", answer: {choice: [RED, BLUE]}, ideal: scenario.word}
    - {name: grade, judge: grader, prompt: Hi}
    - {name: more, prompt: "{{ cell.grade.text }}"}  # ← never reaches a speaker; in a metric
judges: [{name: grader, model: gpt-5.6-terra}]
