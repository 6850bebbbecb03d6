# The paper's Table 1, with each level of noise made from clean text.
tasks:
  - name: emotion
    val: models/emotion-bert/val.jsonl
    test: data/emotion/test.txt
    limit: 500
    models:
      - {name: bert, from: models/emotion-bert}
noises: [charswap]
seeds: [1]
cumulative: false
methods: [base, ts]
