from itertools import groupby, product

import numpy as np
import pytest

from core.errors import EarmarkError
from core.models.word_times import token_starts


def starts_by_trying_every_path(log_probabilities, tokens):
    def starts(path):
        return [
            frames[0][0]
            for token, run in groupby(enumerate(path), lambda at: at[1])
            if token and (frames := list(run))
        ]

    paths = [path for path in product(range(3), repeat=7) if [path[at] for at in starts(path)] == tokens]
    return starts(max(paths, key=lambda path: log_probabilities[np.arange(7), path].sum()))


@pytest.mark.parametrize("tokens", [[1], [1, 2], [1, 1, 2], [2, 1, 1, 2, 2]])
@pytest.mark.parametrize("seed", range(3))
def test_the_alignment_is_the_likeliest_path(tokens, seed):
    log_probabilities = np.random.default_rng(seed).normal(size=(7, 3))
    assert token_starts(log_probabilities, tokens, blank=0).tolist() == starts_by_trying_every_path(
        log_probabilities, tokens
    )


def test_too_few_frames_are_refused():
    with pytest.raises(EarmarkError, match="too short"):
        token_starts(np.zeros((2, 3)), [1, 1], blank=0)
