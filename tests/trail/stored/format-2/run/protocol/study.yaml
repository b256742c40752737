resbench: 1
id: stored
title: Every kind of stored thing
question: Does a model look before it bids?
hypotheses: [{text: It always looks first., predicts: LOOKS}]
primary: [looks]
sample_size: Four lots are enough to store.
notes: The replies come from a stand-in server.
models:
  - {name: claude, provider: anthropic, model: claude-haiku-4-5, request: {max_tokens: 200}, variables: {size: 1}}
participants:
  seller: {model: gpt-5.6-luna, system: "You sell {{ scenario.id }}."}
judges:
  - {name: grader, model: gpt-5.6-terra, system: Be fair.}
request: {max_output_tokens: 200}
seed: 4
scenarios: {file: "lots-*.csv"}
tables:
  prices: {file: prices.csv, key: lot}
conditions:
  calm: {mood: There is time.}
  rushed: {mood: Hurry.}
tools:
  look_up:
    description: Gives the lot's price.
    set: {looked: true}
    returns: "{{ tables.prices[scenario.id].price }}"
presentation:
  state: {looked: false, total: 0, luck: "pick([1, 2, 3])"}
  turns:
    - name: look
      prompt: [{image: lot.png}, "{{ condition.mood }} Inspect {{ scenario.id }}."]
      tools: [look_up]
    - name: round
      each: range(2)
      turns:
        - {name: ask, speaker: seller, prompt: "Price for round {{ round.number }}?", answer: {number: {}}}
        - name: bid
          prompt: "They ask {{ round.ask.answer }}. Bid?"
          answer: {fields: {amount: {number: {min: 0}}, why: {}}}
        - set: {total: state.total + round.bid.answer.amount + state.luck}
    - {name: grade, judge: grader, prompt: "Rate: {{ cell.look.text }}", answer: {choice: [GOOD, POOR]}}
thresholds: {most: 0.75}
metrics:
  looks: {rate: cell.state.looked, note: It called the tool.}
  total: {mean: cell.state.total, by: condition.name}
  bids: {mean: round.bid.answer.amount, over: round}
classifications:
  care:
    - {label: LOOKS, when: looks >= thresholds.most}
    - otherwise: GUESSES
