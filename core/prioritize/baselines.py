"""Orders that learn nothing."""

from collections.abc import Sequence

import numpy as np
from wordfreq import zipf_frequency

from ..text.normalize import tokenize
from .ranker import Ranker, Training

_ZIPF_CEILING = 8.0  # above that of "the", so that scores are positive


def fit_random(training: Training) -> Ranker:
    return lambda texts, seconds: np.random.default_rng(training.seed).random(len(texts))


def fit_shortest_first(training: Training) -> Ranker:
    def score(texts: Sequence[str], seconds: np.ndarray) -> np.ndarray:
        lengths = (len(tokenize(text, training.normalizer)) for text in texts)
        return np.array([1 / length if length else 0.0 for length in lengths])

    return score


def fit_rarest_words(training: Training) -> Ranker:
    def score(texts: Sequence[str], seconds: np.ndarray) -> np.ndarray:
        sentences = [tokenize(text, training.normalizer) for text in texts]
        vocabulary = {token for tokens in sentences for token in tokens}
        rarity = {token: _ZIPF_CEILING - zipf_frequency(token, "en") for token in vocabulary}
        return np.array([sum(map(rarity.__getitem__, tokens)) / max(len(tokens), 1) for tokens in sentences])

    return score
