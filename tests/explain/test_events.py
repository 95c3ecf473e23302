"""Events are the model's own answers, for every kind of target, and the words say no more than they do."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

from core.api import Clip, EarmarkError, Region, explain
from core.audio.labels import Truth
from core.explain.truth import truth_for
from core.report.explanation.view import View
from core.report.explanation.words import evidence, headline
from tests.explain.test_auto import CUE, LOUD, OTHER_CUE, RATE, box, heard, level, says, scene

TONES = (CUE, OTHER_CUE, 900)
KINDS = {
    "class": ("softmax", {}),
    "detector": ("sigmoid", {"threshold": 0.8}),
    "contrast": ("softmax", {"against": 2}),
    "number": ("none", {}),
}


def by_hand(kind, outputs):
    """The value of output 0, and whether the model says it."""
    if kind == "class":
        return softmax(outputs)[0], outputs.argmax() == 0
    if kind == "detector":
        return expit(outputs[0]), expit(outputs[0]) >= 0.8
    if kind == "contrast":
        return softmax(outputs[[0, 2]])[0], outputs[0] > outputs[2]
    return outputs[0], False


def inside(clip, events):
    times = (np.arange(len(clip.samples)) + 0.5) / RATE
    return np.any([(each.start < times) & (times < each.end) for each in events], axis=0)


@settings(max_examples=80)
@given(
    st.integers(0, 10**6),
    st.sampled_from(list(KINDS)),
    st.sampled_from(["auto", "lr"]),
    st.sampled_from([None, 2.0]),
)
def test_every_event_is_what_masking_by_hand_gives(seed, kind, method, window):
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, 4.4, rng.integers(1, 5))
    clip = scene(*((start, start + rng.uniform(0.1, 0.6), rng.choice(TONES), 0.3) for start in starts))
    weights, bias = rng.normal(0, 12, (3, 3)) + 20 * np.eye(3), rng.normal(-1, 1, 3)

    def model(waveforms):
        return np.stack([level(waveforms, hertz).max(axis=1) for hertz in TONES], axis=1) @ weights + bias

    def answer(samples):
        """The best of the windows at half overlap, as documented. The paper's methods hear the first."""
        firsts = range(0, 3 * RATE + 1, RATE) if window and method == "auto" else [0]
        rows = [model(samples[None, first : first + round((window or 5) * RATE)])[0] for first in firsts]
        return max((by_hand(kind, row) for row in rows), key=lambda pair: pair[::-1])

    activation, options = KINDS[kind]
    loaded = box(model, activation=activation, max_seconds=window)
    result = explain(clip, loaded, target=0, method=method, fill="zeros", queries=300, **options)
    value, is_said = answer(clip.samples)
    assert result.probability == pytest.approx(value, abs=1e-4)
    for event in result.events:
        kept = inside(clip, [event])
        (without, says_without), (alone, says_alone) = (
            answer(clip.samples * ~kept),
            answer(clip.samples * kept),
        )
        assert (event.without, event.alone) == pytest.approx((without, alone), abs=1e-4)
        assert ("necessary" in event.role) == (is_said and not says_without)
        assert ("enough" in event.role) == (is_said and says_alone and not answer(0 * clip.samples)[1])
        assert event.role != "against" or without > value
        together = answer(clip.samples * ~inside(clip, result.supporting or [event]))[0]
        assert event.role != "helps" or min(without, together) <= value + 1e-6
    for version in View.of(clip, result).versions:
        if version.key == "raised" and result.opposing[1:]:
            continue  # it is scored when it is shown
        assert version.value == pytest.approx(answer(version.masked.render(clip).samples)[0], abs=1e-4)


BEEPS = box(
    lambda waveforms: np.c_[np.full(len(waveforms), 7.0), 13 * heard(waveforms).any(axis=1)],
    labels=["noise", "beep"],
)


def test_one_beep_in_three_minutes_is_one_label(tmp_path):
    result = explain(scene((100.0, 100.3, CUE, 0.3), seconds=180), BEEPS)
    (event,) = result.events
    assert (result.target, event.role) == ("beep", "necessary and enough")
    assert 99.7 <= event.start <= 100 < 100.3 <= event.end <= 100.6
    result.save(tmp_path / "labels.txt")
    assert (tmp_path / "labels.txt").read_text() == f"{event.start:.6f}\t{event.end:.6f}\tbeep\n"
    assert len(result.regions()) > 1  # as released: a fifth of the clip


def test_a_beep_that_another_window_repeats_is_not_necessary_and_both_are_listed():
    result = explain(scene((20, 20.3, CUE, 0.3), (70, 70.3, CUE, 0.3), seconds=90), BEEPS)
    assert [each.role for each in result.events] == ["enough", "enough"]
    assert min(each.without for each in result.events) > 0.99 > 0.01 > result.masking.without
    assert [each.start < at < each.end for each, at in zip(result.detections, (20, 70), strict=True)] == [
        True
    ] * 2
    second = explain(scene((70, 70.3, CUE, 0.3), seconds=90), BEEPS, stretch=result.detections[1].best)
    assert second.events[0].role == "necessary and enough"


def test_a_class_that_is_not_heard_has_nothing_necessary_or_enough(tmp_path):
    clip = scene((1, 1.2, CUE, 0.3), (3, 3.2, CUE, 0.3))
    result = explain(clip, box(lambda waveforms: 8 * heard(waveforms).any(axis=1) - 20))
    assert [each.role for each in result.events] == ["helps", "helps"]
    assert "does not hear" in headline(result) and "enough" not in " ".join(evidence(View.of(clip, result)))
    result.save(tmp_path / "labels.txt")
    assert (tmp_path / "labels.txt").read_text().count("(not the model's answer)") == 2


def test_a_small_peak_on_a_high_curve_is_found():
    """Any sound at all lifts the score from its floor, so the curve is high everywhere."""
    model = box(lambda w: np.where(w.any(axis=1), 2.4 * heard(w).any(axis=1) - 0.2, -30))
    result = explain(scene((2, 2.3, CUE, 0.3)), model, fill="zeros")
    (event,) = result.events
    assert event.start <= 2 < 2.3 <= event.end and "necessary" in event.role
    assert result.warnings == ()


def test_nothing_is_exported_where_nothing_stands_out(tmp_path):
    result = explain(scene((0, 5, CUE, 0.5)), box(lambda waveforms: 5 + 0.001 * heard(waveforms)[:, 7]))
    result.save(tmp_path / "events.txt")
    result.save(tmp_path / "share.txt", share=0.2)
    assert result.events == () and not (tmp_path / "events.txt").read_text()
    assert (tmp_path / "share.txt").read_text()


def test_a_detectors_threshold_decides_the_roles():
    clip = scene((1, 1.1, CUE, 0.3), (3, 3.1, CUE, 0.3), LOUD)
    model = box(lambda waveforms: 3.0 * heard(waveforms).sum(axis=1) - 2)  # 73% for one, and 98% for two
    roles = {at: {each.role for each in explain(clip, model, threshold=at).events} for at in (0.5, 0.9, 0.99)}
    assert roles == {0.5: {"enough"}, 0.9: {"necessary"}, 0.99: {"helps"}}
    assert "does not hear “0” (98%, with a threshold of 99%)" in headline(
        explain(clip, model, threshold=0.99)
    )


def test_a_rival_leaves_out_what_both_classes_share():
    def logits(waveforms):
        shared, own = 9.0 * heard(waveforms).any(axis=1), 3.0 * heard(waveforms, OTHER_CUE).any(axis=1)
        return np.c_[shared + own, shared + 1, np.full(len(waveforms), 8)]

    clip, model = (
        scene((1, 1.1, CUE, 0.3), (3, 3.1, OTHER_CUE, 0.3)),
        box(logits, labels=["wolf", "dog", "wind"]),
    )
    assert explain(clip, model).events[0].start == 1
    result = explain(clip, model, against="dog")
    assert [(each.start, each.role) for each in result.events] == [(3, "necessary and enough")]
    assert headline(result).startswith("The model prefers “wolf” over “dog” (88%)")


def test_a_plain_number_keeps_its_units():
    def quality(waveforms):
        return 2 + 1.5 * heard(waveforms).any(axis=1) - heard(waveforms, OTHER_CUE).any(axis=1)

    clip = scene((1, 1.1, CUE, 0.3), (3, 3.1, OTHER_CUE, 0.3))
    result = explain(clip, box(quality, activation="none", labels=["quality"]))
    assert [(each.role, each.without, each.alone) for each in result.events] == [
        ("helps", 1, 3.5),
        ("against", 3.5, 1),
    ]
    assert "It is lowered by 3.00–3.10 s, and raised by 1.00–1.10 s." in headline(result)
    assert View.of(clip, result).version("raised").value == 3.5
    said = " ".join([headline(result), *evidence(View.of(clip, result))])
    assert "gives “quality” a value of 2.5" in said and "%" not in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 0.3}, "Only a detector has a threshold"),
        ({"threshold": 30}, "between 0 and 1"),
        ({"target": "beep", "against": "BEEP"}, "its own rival"),
        ({"target": "e"}, "part of 2 of the model's labels"),
        ({"stretch": Region(9, 10)}, "ends at 5.00 s"),
    ],
)
def test_a_target_that_cannot_be_is_refused(options, message):
    with pytest.raises(EarmarkError, match=message):
        explain(scene(), BEEPS, **options)


def test_a_long_recordings_report_stays_small(tmp_path):
    samples = scene((500, 500.3, CUE, 0.3), seconds=1200, background=0.05).samples
    explain(Clip(samples, RATE), BEEPS).save(tmp_path / "report.html")
    assert (
        tmp_path / "report.html"
    ).stat().st_size < 6_500_000  # Plotly is most of that; three WAVs are 38 MB
    assert "has sound only for 49" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("seconds", [30, 59, 61, 90])
def test_a_detectors_highest_window_decides_at_any_length_unless_the_mean_is_asked_for(seconds):
    clip = scene((20.2, 20.3, CUE, 0.3), seconds=seconds)
    usual, mean = (
        explain(clip, box(lambda w: says(heard(w).any(axis=1)), window_seconds=1, pooling=pooling))
        for pooling in (None, "mean")
    )
    assert usual.probability == pytest.approx(expit(4))
    assert [(each.start, each.role) for each in usual.events] == [(20.2, "necessary and enough")]
    assert [(each.start, each.end) for each in usual.detections] == [(19.5, 21)]
    windows = 2 * seconds - 1
    assert mean.probability == pytest.approx((2 * expit(4) + (windows - 2) * expit(-4)) / windows, abs=1e-4)
    assert "on average over the clip, though it does in places" in headline(mean)


def test_the_pause_after_a_bark_does_not_make_silence_the_answer():
    def scores(waveforms):
        is_heard = heard(waveforms).any(axis=1)
        return np.c_[np.where(is_heard, 0.01, 0.999), np.where(is_heard, 0.8, 0.01)]

    model = box(scores, labels=["Silence", "Dog"], window_seconds=1, probabilities=True, activation="sigmoid")
    assert explain(scene((2, 2.2, CUE, 0.3)), model).target == "Dog"
    assert explain(scene(), model).target == "Silence"


@pytest.mark.parametrize("seconds", [30, 90])
def test_the_answer_of_a_softmax_model_with_a_background_class_is_one_windows(seconds):
    def logits(waveforms):
        return np.c_[np.full(len(waveforms), 7.0), 9 * heard(waveforms).any(axis=1)]

    model = box(logits, labels=["noise", "beep"], window_seconds=1)
    result = explain(scene((20.2, 20.3, CUE, 0.3), seconds=seconds), model)
    assert (result.target, result.probability) == ("beep", pytest.approx(expit(2)))
    assert [each.role for each in result.events] == ["necessary and enough"]


def test_every_one_of_many_beeps_is_an_event_and_the_verdict_stays_short():
    starts = range(3, 120, 8)
    result = explain(scene(*((at, at + 0.2, CUE, 0.3) for at in starts), seconds=120), BEEPS, target="beep")
    assert [round(each.start) for each in result.supporting] == list(starts)
    assert result.masking.removes and result.masking.without < 0.01
    assert "15 parts, of which the strongest are" in headline(result)


def test_an_answer_that_no_mask_removes_is_said_to_be():
    result = explain(scene((1, 1.2, CUE, 0.3)), box(lambda waveforms: 0.5 + 4 * heard(waveforms).any(axis=1)))
    assert result.masking.removes is False and "no mask that was tried takes it away" in headline(result)


def test_context_is_what_else_must_be_heard_and_is_kept_apart_from_the_events():
    def model(waveforms):
        """A cue counts only beside the hum, which is all over the clip."""
        cue, hum = heard(waveforms), heard(waveforms, OTHER_CUE)
        return says((cue & (hum.sum(axis=1) >= 4)[:, None]).any(axis=1))

    clip = scene((2, 2.1, CUE, 0.3), (0, 5, OTHER_CUE, 0.3))
    result = explain(clip, box(model), fill="zeros")
    assert result.masking.removes and result.masking.with_context > 0.5
    covered = sum(each.end - each.start for each in (*result.supporting, *result.context))
    assert covered < 1.5 and bool(result.context) == (result.masking.alone < 0.5)
    card = View.of(clip, result).version("important")
    assert (
        card.value
        == result.masking.with_context
        == pytest.approx(expit(model(card.render(clip).samples[None])[0]))
    )
    assert explain(scene((2, 2.1, CUE, 0.3)), BEEPS).context == ()


def test_a_change_too_small_to_show_is_no_event():
    result = explain(
        scene((1, 1.2, CUE, 0.3)), box(lambda waveforms: 5 + 0.001 * heard(waveforms).any(axis=1))
    )
    assert result.importance.argmax() in (10, 11) and result.events == ()


def test_truth_counts_only_for_the_class_that_it_names():
    truth, classes = Truth([Region(1, 2, "beep")]), ["Noise", "Beep, bleep"]
    assert truth_for(truth, (), 1, classes) == truth
    assert not truth_for(truth, (), 0, classes).regions
    assert "is taken to mark “tone”" in truth_for(truth, (), 0, ["tone"]).notes[0]


def test_false_alarms_are_counted_in_place_of_praise_for_the_curve():
    clip = scene(*((at, at + 0.3, CUE, 0.3) for at in (20, 45, 70)), seconds=90)
    said = " ".join(evidence(View.of(clip, explain(clip, BEEPS), truth=[Region(20, 20.3)])))
    assert "2 of the 3 detections lie outside the ground truth" in said and "agrees" not in said
