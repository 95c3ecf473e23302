import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.audio.clip import Clip
from core.edits.masks import Fill, Masked
from core.edits.segments import Segments
from core.errors import EarmarkError
from core.explain.masks import draw_mask, random_mask
from core.explain.settings import Settings

cases = given(
    st.integers(2, 200),
    st.sampled_from([0.05, 0.2, 0.3, 0.4, 0.9]),
    st.integers(1, 12),
    st.integers(0, 10**6),
)


def as_the_paper_says(segments, p, d, starts):
    kept = np.ones(segments, bool)
    for start in starts:
        if (~kept).sum() >= math.ceil(round(segments * p, 9)):
            break
        kept[start : start + d] = False
    return kept


@cases
def test_a_mask_is_the_papers_loop_on_the_same_starts(segments, p, d, seed):
    starts = np.argsort(np.random.default_rng(seed).permutation(segments))
    drawn = draw_mask(segments, p, d, np.random.default_rng(seed))
    assert drawn.tolist() == as_the_paper_says(segments, p, d, starts).tolist()


@cases
def test_a_mask_covers_its_share_in_runs_of_d(segments, p, d, seed):
    masked = ~draw_mask(segments, p, d, np.random.default_rng(seed))
    assert segments * p - 1e-9 <= masked.sum() < segments * p + d
    runs = Segments(segments, 1, 1).regions(masked)
    assert all(run.end - run.start >= d or run.end == segments for run in runs)


def test_a_whole_share_is_not_rounded_up():
    assert (~draw_mask(10, 0.3, 1, np.random.default_rng(0))).sum() == 3


def test_queries_are_split_evenly_over_p():
    settings = Settings(d=(1,))
    masked = Counter(
        int((~random_mask(Segments(50, 1, 10), settings, index).kept).sum()) for index in range(300)
    )
    assert masked == {10: 100, 15: 100, 20: 100}


@pytest.fixture
def clip():
    return Clip(0.25 + 0.1 * np.random.default_rng(0).standard_normal(16_000 * 4 + 500), 16_000)


def test_zeros_replace_only_masked_segments_even_a_short_last_one(clip):
    segments = Segments.of(len(clip.samples), clip.rate, 0.1)
    kept = ~np.isin(np.arange(41), [2, 40])
    expected = clip.samples.copy()
    expected[3200:4800] = expected[64_000:] = 0
    assert np.array_equal(Masked.keeping(kept, segments).render(clip).samples, expected)


@pytest.mark.parametrize(("given_std", "scale"), [(None, 0.1), (0.5, 0.5)])
def test_noise_has_the_clips_mean_and_a_level_for_each_segment(clip, given_std, scale):
    segments = Segments.of(len(clip.samples), clip.rate, 0.1)
    masks = [
        Masked.keeping(np.zeros(41, bool), segments, Fill("noise", seed), given_std) for seed in range(20)
    ]
    noise = np.stack([each.render(clip).samples[:64_000] for each in masks]).reshape(-1, 1600)
    assert noise.mean() == pytest.approx(0.25, abs=0.005)
    assert np.quantile(noise.std(axis=1) / scale, [0, 0.5, 1]) == pytest.approx([0.1, 0.55, 1], abs=0.06)


def test_a_query_sounds_the_same_for_the_same_seed(clip):
    segments = Segments.of(len(clip.samples), clip.rate, 0.1)
    first, again, other = (
        random_mask(segments, Settings("rf", "noise", seed=seed), 3).render(clip).samples
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize(
    "wrong",
    [
        {"method": "lasso"},
        {"fill": "pink"},
        {"queries": 3},
        {"p": (1.0,)},
        {"d": (0,)},
        {"segment_seconds": math.nan},
    ],
)
def test_a_bad_setting_is_named(wrong):
    with pytest.raises(EarmarkError, match=f"^{next(iter(wrong))} must be"):
        Settings(**wrong)
