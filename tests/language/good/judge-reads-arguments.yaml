resbench: 1
id: study
models: [gpt-5.6-luna]
seed: 1
scenarios: {rows: [{id: s1, items: [{text: One}, {text: Two}]}]}
conditions: {calm: {tone: low}, rushed: {tone: high}}
judges: [{name: critic, model: gpt-5.6-luna}]
tools:
  read:
    description: Reads.
    parameters: {type: object, properties: {id: {type: string}}}
    returns: "{{ condition.tone }}"
presentation:
  turns:
    - {name: work, prompt: Go, tools: [read]}
    - {name: verdict, judge: critic, prompt: "Rate: {% for call in cell.work.calls %}{{ call.args | tojson }}{% endfor %}"}
