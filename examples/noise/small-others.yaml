# A row each for the AG News and QNLI parts of the paper's Table 4.
tasks:
  - name: ag-news
    val: models/ag-news-distilbert/val.jsonl
    test: data/ag_news/test.csv
    text: 3 # the descriptions: the training file has no titles
    label: 1
    limit: 300
    models:
      - {name: distilbert, from: models/ag-news-distilbert}
  - name: qnli
    val: models/qnli-distilbert/val.jsonl
    test: data/qnli/dev.tsv
    text: [question, sentence]
    limit: 300
    models:
      - {name: distilbert, from: models/qnli-distilbert}
noises: [charswap, eda, wordnet, embedding]
seeds: [1]
cumulative: true
methods: [base, ts, ets, transfer-entropy, transfer-mmd, transfer-adaptive, transfer-power, transfer-soft, atc]
resources: {vectors: data/vectors/counterfitted_neighbors.json}
