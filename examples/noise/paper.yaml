# The whole of the paper: its three tasks at its sizes, its two models, and five runs of its grid.
# The held-out rows depend on the data alone, so one model's val.jsonl serves both.
tasks:
  - name: qnli
    val: models/paper/qnli-bert/val.jsonl
    test: {hub: nyu-mll/glue, config: qnli, split: validation}
    text: [question, sentence]
    models:
      - {name: bert, from: models/paper/qnli-bert}
      - {name: roberta, from: models/paper/qnli-roberta}
  - name: ag-news
    val: models/paper/ag-news-bert/val.jsonl
    test: {hub: fancyzhx/ag_news, split: test}
    models:
      - {name: bert, from: models/paper/ag-news-bert}
      - {name: roberta, from: models/paper/ag-news-roberta}
  - name: emotion
    val: models/paper/emotion-bert/val.jsonl
    test:
      - {hub: dair-ai/emotion, config: split, split: validation}
      - {hub: dair-ai/emotion, config: split, split: test}
    models:
      - {name: bert, from: models/paper/emotion-bert}
      - {name: roberta, from: models/paper/emotion-roberta}
noises: [charswap, eda, wordnet, embedding]
cumulative: true
methods: [base, mcd, ts, ets, transfer-entropy, transfer-mmd, transfer-adaptive]
