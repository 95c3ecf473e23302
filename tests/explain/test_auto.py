"""`auto` on black boxes that listen for known sounds, among louder ones that they ignore."""

from functools import partial

import numpy as np
import pytest

from core.api import Clip, EarmarkError, Explanation, Region, explain, load_model
from core.explain.explainer import explain_clip
from core.explain.settings import Settings
from core.explain.versions import masks_heard, query_version
from core.report.explanation.view import View
from core.report.explanation.words import evidence, headline

RATE, LENGTH = 4000, 400
CUE, OTHER_CUE, DISTRACTOR = 500, 1300, 900  # Hz


def scene(*events, seconds=5, background=0.002):
    """Each event is (start, end, Hz, amplitude)."""
    samples = background * np.random.default_rng(1).standard_normal(round(seconds * RATE))
    for start, end, hertz, amplitude in events:
        at = np.arange(round(start * RATE), round(end * RATE))
        samples[at] += amplitude * np.sin(2 * np.pi * hertz * at / RATE)
    return Clip(samples, RATE)


def frames(waveforms):
    return waveforms.reshape(len(waveforms), -1, LENGTH)


def level(waveforms, hertz=CUE):
    """The amplitude of that tone in each 100 ms."""
    return 2 * np.abs(frames(waveforms) @ np.exp(2j * np.pi * hertz * np.arange(LENGTH) / RATE)) / LENGTH


def heard(waveforms, hertz=CUE):
    return level(waveforms, hertz) > 0.15


def box(score, **options):
    return load_model(lambda waveforms: np.asarray(score(waveforms), float), sample_rate=RATE, **options)


def says(condition):
    return 8 * condition - 4


def top(result, count):
    return sorted(np.argsort(-result.importance)[:count].tolist())


def in_time(result):
    return sorted(result.events, key=lambda each: (each.role == "against", each.start))


def roles(result):
    return [(round(each.start, 1), round(each.end, 1), each.role) for each in in_time(result)]


LOUD = (3.9, 4.7, DISTRACTOR, 0.9)
ANY_CUE = box(lambda waveforms: says(heard(waveforms).any(axis=1)))


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("at", [0, 17, 30, 49])
def test_a_click_is_found_and_not_smeared(at, seed):
    result = explain(scene((at / 10, (at + 1) / 10, CUE, 0.3), LOUD), ANY_CUE, seed=seed)
    assert top(result, 1) == [at]
    assert roles(result) == [(at / 10, (at + 1) / 10, "necessary and enough")]
    assert result.warnings == ()
    assert result.queries <= 170


def test_a_quiet_cue_beside_a_loud_distractor():
    """Noise as loud as this clip would itself set the model off."""
    model = box(lambda waveforms: 300 * level(waveforms).max(axis=1) - 1)
    result = explain(scene((1.0, 1.4, CUE, 0.01), (1.4, 3.0, DISTRACTOR, 0.9)), model)
    assert top(result, 4) == [10, 11, 12, 13]


def test_two_cues_that_are_both_needed():
    model = box(lambda w: says(heard(w).any(axis=1) & heard(w, OTHER_CUE).any(axis=1)))
    result = explain(scene((0.8, 0.9, CUE, 0.3), (2.6, 2.7, OTHER_CUE, 0.3), LOUD), model)
    assert roles(result) == [(0.8, 0.9, "necessary"), (2.6, 2.7, "necessary")]


def test_any_of_several():
    clip = scene(*((start, start + 0.2, CUE, 0.3) for start in (0.5, 1.8, 3.1)), LOUD)
    result = explain(clip, ANY_CUE)
    assert top(result, 6) == [5, 6, 18, 19, 31, 32]
    assert [each.role for each in in_time(result)] == ["enough"] * 3


def test_any_two_of_three_which_no_sweep_can_see():
    clip = scene(*((start, start + 0.1, CUE, 0.3) for start in (0.5, 1.8, 3.1)), LOUD)
    result = explain(clip, box(lambda waveforms: says(heard(waveforms).sum(axis=1) >= 2)))
    assert top(result, 3) == [5, 18, 31]
    assert result.queries <= 300


def test_a_count():
    model = box(lambda waveforms: -2 * (heard(waveforms).sum(axis=1)[:, None] - np.arange(6)) ** 2)
    result = explain(scene(*((start, start + 0.1, CUE, 0.3) for start in (0.4, 1.5, 2.9)), LOUD), model)
    assert (result.target, top(result, 3)) == ("3", [4, 15, 29])
    assert [each.role for each in in_time(result)] == ["necessary"] * 3


@pytest.mark.parametrize("measure", [np.any, np.sum], ids=["any", "length"])
def test_a_silent_gap(measure):
    clip = scene((0, 2.2, DISTRACTOR, 0.5), (2.5, 5, DISTRACTOR, 0.5), background=0)
    result = explain(clip, box(lambda waveforms: says(measure(frames(waveforms).std(axis=2) < 0.01, axis=1))))
    assert top(result, 3) == [22, 23, 24]


def test_evidence_against_the_class_is_shown_and_said():
    def logits(waveforms):
        return np.c_[6 * heard(waveforms).any(axis=1), 3 * heard(waveforms, OTHER_CUE).any(axis=1) + 1]

    clip, model = scene((1.0, 1.1, CUE, 0.3), (3.0, 3.1, OTHER_CUE, 0.3)), box(logits)
    result = explain(clip, model)
    assert (result.signed.argmax(), result.signed.argmin()) == (10, 30)
    assert evidence(View.of(clip, result)) == [
        "That part is necessary, and enough by itself.",
        "Without that part, the model gives 2%.",
        "3.00–3.10 s counts against it.",
    ]
    assert top(explain(clip, model, target=1), 1) == [30]


def test_evidence_that_is_everywhere_is_not_given_a_peak():
    model = box(lambda waveforms: says(heard(waveforms).mean(axis=1)))
    result = explain_clip(scene((0, 5, CUE, 0.5)), model, Settings(), frequency=False)
    assert "no moment stands out" in headline(result)
    assert result.masking.removes and sum(each.end - each.start for each in result.events) > 4.5


def test_a_model_that_cannot_hear_silence_gets_noise():
    def normalizing(waveforms):
        with np.errstate(invalid="ignore"):
            return level(waveforms / waveforms.std(axis=1, keepdims=True)).max(axis=1)

    clip = scene((2.0, 2.1, CUE, 0.3), LOUD)
    assert top(explain(clip, box(normalizing, probabilities=False)), 1) == [20]
    with pytest.raises(EarmarkError, match="returned NaN"):
        explain(clip, box(normalizing, probabilities=False), fill="zeros")


def test_the_checks_are_the_models_own_answers():
    trust = explain(scene((2.0, 2.1, CUE, 0.3), LOUD), ANY_CUE).trust
    assert (trust.deletion.top, trust.insertion.top) == (-4, 4)
    assert trust.deletion.random > 0 > trust.insertion.random


def test_stability_tells_a_steady_model_from_an_erratic_one():
    def erratic(waveforms):
        return np.sin(1e4 * waveforms.astype(float).sum(axis=1))

    clip = scene((2.0, 2.4, CUE, 0.3), LOUD)
    assert explain(clip, ANY_CUE).trust.stability > 0.9
    assert explain(clip, box(erratic)).trust.stability < 0.6


@pytest.mark.parametrize("queries", [20, 45, 99, 100, 3000])
@pytest.mark.parametrize("seconds", [0.2, 1, 5, 20])
def test_the_budget_holds_and_the_count_is_true(queries, seconds):
    asked = []

    def counting(waveforms):
        asked.append(len(waveforms))
        return says(heard(waveforms).any(axis=1))

    model = box(counting)
    asked.clear()  # of the trial call that loading makes
    result = explain(scene((0.1, 0.2, CUE, 0.3), seconds=seconds), model, queries=queries)
    assert result.queries == sum(asked) <= min(queries, max(300, 60 * seconds))
    assert any(each.start < 0.19 and each.end > 0.11 for each in result.supporting)


def test_a_first_curve_comes_early_and_sharpens():
    previews = []
    explain_clip(scene((2.0, 2.3, CUE, 0.3), LOUD), ANY_CUE, Settings(), preview=previews.append)
    assert previews[0].passes <= 7 and previews[0].auc([Region(2.0, 2.3)]) > 0.6
    assert any(each.passes <= 15 and each.auc([Region(2.0, 2.3)]) > 0.95 for each in previews)


def test_a_long_clip_goes_from_coarse_to_fine():
    result = explain(scene((41.3, 41.4, CUE, 0.3), (10, 20, DISTRACTOR, 0.9), seconds=55), ANY_CUE)
    assert roles(result) == [(41.3, 41.4, "necessary and enough")]
    assert result.queries < len(result.segments)


@pytest.mark.parametrize("limit", [None, 10.24, 30])
def test_a_recording_is_explained_in_windows_for_under_20_passes(limit):
    samples = []

    def model(waveforms):
        assert waveforms.shape[1] <= (limit or 5) * RATE
        samples.append(waveforms.size)
        return says(heard(waveforms).any(axis=1))

    clip = scene((217.3, 217.4, CUE, 0.3), (100, 130, DISTRACTOR, 0.9), seconds=300)
    result = explain(clip, box(model, max_seconds=limit))
    assert (len(result.importance), top(result, 1)) == (3000, [2173])
    assert roles(result) == [(217.3, 217.4, "necessary and enough")]
    assert result.window.start <= 217.3 < result.window.end
    assert sum(samples) < 20 * len(clip.samples)


def test_a_recording_peaks_on_a_sure_long_event_and_not_on_a_sharp_false_alarm():
    def model(waveforms):
        return heard(waveforms).sum(axis=1) * 1.5 + heard(waveforms, OTHER_CUE).any(axis=1) * 9 - 4

    clip = scene((20, 21, CUE, 0.3), (50, 50.1, OTHER_CUE, 0.3), seconds=70)
    result = explain(clip, box(model))
    assert 200 <= top(result, 1)[0] < 210
    assert result.importance[500] > 0.3 * result.importance.max()


def test_windows_that_are_not_explained_are_still_marked_and_counted():
    starts = np.arange(3, 105, 12)
    clip = scene(*((start, start + 0.1, CUE, 0.3) for start in starts), seconds=120)
    result = explain(clip, ANY_CUE, queries=100)
    assert len(result.events) == len(starts) and result.masking.removes
    assert result.importance[10 * starts].min() > 10 * result.importance[10 * starts + 60].max()
    assert "elsewhere in the recording, where the curve is only coarse" in result.warnings[-1]
    with pytest.raises(EarmarkError, match="needs at least 40 queries"):
        explain(scene(seconds=120), ANY_CUE, queries=30)


def test_a_result_survives_its_file_and_replays_what_the_model_heard(tmp_path):
    waveforms = []

    def noting(batch):
        answer = says(heard(batch).any(axis=1))  # which fails on a part of a frame
        waveforms.extend(batch.copy())
        return answer

    model = box(noting)
    clip = scene((0.3, 0.4, CUE, 0.3), seconds=1)
    waveforms.clear()
    made = explain(clip, model)
    made.save(tmp_path / "result.json")
    result = Explanation.load(tmp_path / "result.json")
    assert result.trust == made.trust
    replayed = map(partial(query_version, result), range(masks_heard(result)))
    masked = [each.tobytes() for each in waveforms if not np.array_equal(each, clip.samples)]
    masked.remove(np.pad(clip.samples, (4, 0), "edge")[:RATE].tobytes())  # which measures the model's noise
    assert [version.masked.render(clip).samples.tobytes() for version in replayed] == masked
