# The Emotion rows of the paper's Table 4. BERT's charswap rows are its Table 1, with cumulative noise.
tasks:
  - name: emotion
    val: models/emotion-bert/val.jsonl
    test: data/emotion/test.txt
    limit: 500
    models:
      - {name: bert, from: models/emotion-bert}
      - {name: roberta, from: models/emotion-roberta}
noises: [charswap, eda, wordnet, embedding]
seeds: [1]
cumulative: true
methods: [base, mcd, ts, ets, transfer-entropy, transfer-entropy-rows, transfer-mmd,
  transfer-adaptive, transfer-power, transfer-soft, atc, ts-shifted]
resources: {vectors: data/vectors/counterfitted_neighbors.json}
