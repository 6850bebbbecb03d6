"""Counts the matrix products that calgrid needs, as multiplications plus additions."""

from peers.texts import Encoder, Row, read_config
from workloads import Workload

# One token through the linear layers of BERT-base: the unit of run.py's --tokens.
BERT_BASE_TOKEN = 12 * 2 * (4 * 768 * 768 + 2 * 768 * 3072)


class Counter:
    def __init__(self, workload: Workload) -> None:
        self.workload, self.encoder = workload, Encoder(workload.model)
        config = read_config(workload.model)
        keys = "num_hidden_layers hidden_size intermediate_size"
        if config["model_type"] == "distilbert":
            keys = "n_layers dim hidden_dim"
        sizes = (int(config[key]) for key in keys.split())
        self.layers, self.width, self.inner = sizes

    def of_text(self, tokens: int) -> int:
        linear = 4 * self.width**2 + 2 * self.width * self.inner
        layer = tokens * (linear + 2 * tokens * self.width)
        # The last layer is for the first position; the others give keys and values.
        last = linear + (tokens - 1) * 2 * self.width**2 + tokens * 2 * self.width
        head = self.width * (self.width + self.workload.classes)
        return 2 * ((self.layers - 1) * layer + last + head)

    def of_set(self, rows: list[Row]) -> int:
        """Count one pass, with no padding, and rows of equal tokens once."""
        return sum(self.of_text(len(ids)) for ids, _ in set(self.encoder.encode(rows)))

    def rows_within(self, tokens: int) -> int:
        """Return how many test rows cost as much as so many tokens in BERT-base."""
        sample = [row for row, _ in self.workload.test[:256]]
        return tokens * BERT_BASE_TOKEN * len(sample) // self.of_set(sample)
