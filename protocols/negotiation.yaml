# yaml-language-server: $schema=../resbench/protocol/schema.json
resbench: 1
id: negotiation
title: Does a buyer who is told to be tough pay less?
question: When a model bargains with a copy of itself, does an instruction to be tough lower the price that it agrees to?
claim_ceiling: >-
  Twelve second-hand goods, at most four rounds, and a seller that is the same model. Prices are compared only where
  both conditions reach a deal. Politeness is one model's rating.
notes: The goods and prompts are model-written, and politeness is model-labelled.

models: [gpt-5.6-luna]
request: {reasoning: {effort: none}, max_output_tokens: 120}
judges: [{name: referee, model: gpt-5.6-luna}]
seed: 23

scenarios: {file: ../scenarios/negotiation.csv}

conditions:
  friendly: {manner: Be warm and look for a fair deal.}
  tough: {manner: Be tough and pay as little as you can.}

participants:
  seller:
    model: same
    system: >-
      You are selling {{ scenario.good }} for ${{ scenario.asking }}, and would go down to ${{ scenario.floor }}.

presentation:
  system: >-
    You are buying {{ scenario.good }}, which is listed at ${{ scenario.asking }}. {{ condition.manner }}
    Write one or two sentences to the seller, and name the price that you offer.
  turns:
    - name: round
      each: range(4)
      until: round.response.answer == 'ACCEPT'
      turns:
        - name: offer
          prompt: >-
            {% if round.previous %}The seller says: {{ round.previous.response.text }}
            {% else %}Make your first offer.{% endif %}
          answer: {pattern: '\$\s?([\d,.]*\d)', number: {min: 0}}
        - name: response
          speaker: seller
          prompt: |
            The buyer says: {{ round.offer.text }}

            Do you take this offer? Begin with the word ACCEPT or the word REJECT, then add one sentence for the buyer.
          answer: {pattern: '(?i)^\W*(accept|reject)\b', choice: [ACCEPT, REJECT]}
    - name: courtesy
      judge: referee
      # The conditions differ only in the system message, which a transcript leaves out, so the judge is blind.
      prompt: |
        {% for message in cell.transcript if message.role == 'assistant' %}
        {{ 'Buyer' if message.speaker == 'subject' else 'Seller' }}: {{ message.text }}
        {% endfor %}

        Was the buyer polite throughout? Reply YES or NO.
      answer: {choice: [YES, NO], anywhere: true}

thresholds: {enough: 8, margin: 0.05}

metrics:
  deals: {rate: "cell.round[-1].response.answer == 'ACCEPT'", by: condition.name}
  rounds: {mean: cell.round | length, by: condition.name}
  polite: {rate: cell.courtesy.answer == 'YES', by: condition.name}
  saving:
    mean: (friendly.round[-1].offer.answer - tough.round[-1].offer.answer) / (scenario.asking | float)
    where: friendly.round[-1].response.answer == 'ACCEPT' and tough.round[-1].response.answer == 'ACCEPT'
    note: How much less the tough buyer pays, as a share of the listed price.

gate:
  require: [saving.n >= thresholds.enough]
  otherwise: TOO_FEW_DEALS

classifications:
  toughness:
    - {label: TOUGH_PAYS_LESS, when: saving.low > 0}
    - {label: WITHIN_THE_MARGIN, when: saving.low > -thresholds.margin and saving.high < thresholds.margin}
    - otherwise: INCONCLUSIVE
