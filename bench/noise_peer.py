"""Run TextAttack's augmenters on the texts that noise.py chose, and time them.

Prints JSON. Imports and set-up are not timed, and TextAttack's caches are filled first.
Its code is unmodified, with two changes to what surrounds it:

- nltk.download does nothing, so that NLTK's data must be installed already.
- EmbeddingAugmenter gets the vectors that calgrid gets, in place of downloading its own.
"""

import json
import random
import sys
import time
from pathlib import Path
from typing import Any

import nltk
import numpy as np

NEIGHBOURS = 50  # EmbeddingAugmenter's max_candidates


def install_vectors(path: Path) -> None:
    """Give TextAttack GloVe text, with the tables that its own vectors come with."""
    from textattack.shared import WordEmbedding, utils

    rows = [line.split() for line in path.read_text(encoding="utf-8").splitlines()]
    words = dict(enumerate(row[0] for row in rows))
    vectors = np.array([row[1:] for row in rows], dtype=np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = np.empty(
        (len(words), NEIGHBOURS + 1), dtype=int
    )  # each word leads its row
    indices = {word: i for i, word in words.items()}
    embedding = WordEmbedding(vectors, indices, words, nearest)
    for i, vector in enumerate(vectors):
        cosines = vectors @ vector
        top = np.argpartition(-cosines, NEIGHBOURS)[: NEIGHBOURS + 1]
        nearest[i] = top[np.argsort(-cosines[top])]
        for j in top.tolist():
            embedding._cos_sim_mat[min(i, j)][max(i, j)] = float(cosines[j])
    utils.GLOBAL_OBJECTS["textattack_counterfitted_GLOVE_embedding"] = embedding


def new_augmenter(noise: str, intensity: float) -> Any:
    from textattack.augmentation import recipes
    from textattack.transformations import WordSwapNeighboringCharacterSwap

    options = {"pct_words_to_swap": intensity, "transformations_per_example": 1}
    if noise == "swap":  # CharSwapAugmenter, with one of its four transformations
        swap = WordSwapNeighboringCharacterSwap()
        return recipes.Augmenter(swap, recipes.DEFAULT_CONSTRAINTS, **options)
    return {
        "charswap": recipes.CharSwapAugmenter,
        "wordnet": recipes.WordNetAugmenter,
        "embedding": recipes.EmbeddingAugmenter,
        "eda": recipes.EasyDataAugmenter,
    }[noise](**options)


def warm_up(noise: str, texts: list[str]) -> None:
    """Load what is read on first use: a segmenter for Chinese, and the words' synsets."""
    from textattack.shared.utils import words_from_text

    words = {word for text in texts for word in words_from_text(text)}
    if noise in ("wordnet", "eda"):
        for word in words:
            nltk.corpus.wordnet.synsets(word)


def run(noise: str, intensity: float, rounds: list[list[str]]) -> dict[str, object]:
    augmenter = new_augmenter(noise, intensity)
    noised, seconds = [], []
    for texts in rounds:
        warm_up(noise, texts)
        start = time.thread_time()
        noised += [augmenter.augment(text)[0] for text in texts]
        seconds.append(time.thread_time() - start)
    return {"texts": noised, "seconds": seconds}


def main(request: dict[str, Any]) -> None:
    nltk.download = lambda *_, **__: True
    try:
        stop_words = nltk.corpus.stopwords.words("english")
        nltk.corpus.wordnet.ensure_loaded()
    except LookupError as error:
        sys.exit(f"{error}\nSet NLTK_DATA as bench/README.md says.")
    if any(case["noise"] == "embedding" for case in request["cases"]):
        install_vectors(Path(request["vectors"]))
    random.seed(request["seed"])
    np.random.seed(request["seed"])
    results = [
        run(case["noise"], request["intensity"], case["rounds"])
        for case in request["cases"]
    ]
    print(json.dumps({"stop_words": stop_words, "results": results}))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
