"""Cues that no trait was written for, on models that are written to rely on one thing."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import soundfile
from scipy import signal
from scipy.ndimage import median_filter

from core.api import Clip, Region, load_model
from core.api.audit import audit
from core.audit.contrast import is_suspicious, twins
from core.audit.factors import FACTORS
from core.audit.model import motion
from core.audit.model.naming import are_copies, describe, pitch_of
from core.audit.model.parts import Parts
from core.audit.model.result import Finding, Suspect
from core.audit.model.result import Test as Trial
from core.audit.model.timbre import Timbre
from core.report.audit import cards
from core.report.audit import model as report
from tests.audit.conftest import LENGTH, RATE, TIME, babble, band_share


def audited(folder, cue, evidence, count=6, hiss=0.0, made=babble, **options):
    """`evidence` is above 1 only with the cue. Any `hiss` is added to every clip, after the cue."""
    rng = np.random.default_rng(0)
    for label in ("plain", "marked"):
        (folder / label).mkdir(exist_ok=True)
        for number in range(count):
            clip = cue(made(rng), rng) if label == "marked" else made(rng)
            soundfile.write(
                folder / label / f"{number}.wav", clip + rng.normal(0, hiss, len(clip)), RATE, "FLOAT"
            )

    def model(waveforms):
        return np.c_[np.zeros(len(waveforms)), (6 * np.log(evidence(waveforms) + 1e-9)).clip(-8, 8)]

    return audit(folder, load_model(model, labels=["plain", "marked"], sample_rate=RATE), **options)


def warble(clip, rng):
    """Faint and unsteady, around 2.8 kHz."""
    hertz = 2800 + 150 * np.sin(2 * np.pi * (7 * TIME + rng.random()))
    return clip + 0.008 * np.sin(2 * np.pi * np.cumsum(hertz) / RATE)


def quietest_in_band(waveforms):
    passed = signal.sosfilt(signal.butter(4, [2600, 3000], "bandpass", fs=RATE, output="sos"), waveforms)
    return np.quantile(passed[:, :LENGTH].reshape(len(passed), -1, 200).std(axis=2), 0.2, axis=1) / 0.001


def test_a_background_is_found_played_and_narrowed_to_its_band(tmp_path):
    result = audited(tmp_path, warble, quietest_in_band)
    (top,) = (each for each in result.findings if each.is_suspicious)
    assert (top.suspect.label, top.suspect.kind) == ("marked", "background")
    assert 2000 < top.band.low_hz < 2900 and 2700 < top.band.high_hz < 3500
    assert "something in the background, from 2." in report.headline(result)
    assert band_share(top.gallery[0].clip().samples[None], 2500, 3100) > 0.9


@pytest.mark.parametrize("hiss", [0, 0.002])
def test_a_spectrum_is_suspicious_only_if_the_pauses_share_it(tmp_path, hiss):
    notch = signal.butter(3, [900, 1400], "bandstop", fs=RATE, output="sos")
    result = audited(
        tmp_path,
        lambda x, _: signal.sosfilt(notch, x),
        lambda x: 0.003 / band_share(x, 1050, 1250),
        hiss=hiss,
    )
    (found,) = (f for f in result.findings if (f.suspect.label, f.suspect.kind) == ("marked", "spectrum"))
    assert found.is_suspicious == (not hiss)
    assert 600 < found.band.low_hz < 1150 < found.band.high_hz < 2000
    assert (result.grade == "trouble") == (not hiss)


@pytest.mark.parametrize(("longer", "expected"), [(0, False), (0.6, True)])
def test_the_few_clips_that_differ_most_do_not_make_their_class_suspicious(longer, expected):
    rng = np.random.default_rng(0)
    others, own = (
        [Parts(Clip(rng.normal(0, 0.1, round(RATE * (each + more))), RATE)) for each in np.linspace(1, 2, 20)]
        for more in (0, longer)
    )
    assert is_suspicious(FACTORS["length"], own[-4:], own, others) == expected


def test_faint_ticks_between_the_sounds_are_part_of_the_background():
    rng, ticks = np.random.default_rng(0), np.zeros(2 * RATE)
    ticks[[1500, 14_500]] = 0.08
    clip = Clip(np.pad(babble(rng)[:6000], 5000) + ticks + rng.normal(0, 1e-4, 2 * RATE), RATE)
    background = Parts(clip).level * Parts(clip).background(RATE)
    assert np.abs(background).max() == pytest.approx(0.08, rel=0.01)
    assert np.mean(np.abs(background) > 0.01) < 0.001  # and none of the voice


def with_margins(clip, rng):
    return np.pad(clip, 3000) + rng.normal(0, 1e-4, len(clip) + 6000)


def test_dropouts_are_named_and_the_voice_that_they_cut_is_not_blamed(tmp_path):
    def dropouts(clip, rng):
        return clip * np.repeat(rng.random(len(clip) // 120) > 0.15, 120)

    def gaps(waveforms):
        level = waveforms[:, : waveforms.shape[1] // 40 * 40].reshape(len(waveforms), -1, 40).std(axis=2)
        return 1e-3 + np.mean(level < 0.1 * median_filter(level, (1, 21)), axis=1) / 0.03

    result = audited(tmp_path, dropouts, gaps, 12, made=lambda rng: with_margins(babble(rng), rng))
    (top,) = (each for each in result.findings if each.is_suspicious)
    assert cards.title(top) == "For “marked”, the model relies on rapid dips in level"


def test_a_pitch_is_named_but_may_be_the_class_s_own(tmp_path):
    def highness(waveforms):
        alike = np.fft.irfft(np.abs(np.fft.rfft(waveforms)) ** 2)[:, 20:100]
        return RATE / (20 + (alike > 0.8 * alike.max(axis=1, keepdims=True)).argmax(axis=1)) / 190

    run = partial(audited, tmp_path, lambda _, rng: sung(250, rng), highness, 12, made=partial(sung, 140))
    result = run()
    (found,) = (f for f in result.findings if (f.suspect.label, f.suspect.kind) == ("marked", "pitch"))
    assert found.about == "a higher pitch, around 250 Hz"
    assert found.effect == pytest.approx(250**6 / (250**6 + 190**6) - 140**6 / (140**6 + 190**6), abs=0.03)
    told = result.to_dict()
    assert not any(each.is_suspicious for each in result.findings)
    assert found.about not in str([told["findings"], report.as_lines(result)])
    assert found.about in [each["about"] for each in told["ordinary"]]
    (again,) = run(retest=replace(result, tested=[found])).findings
    assert again.tests == found.tests


def sung(hz, rng, syllables=3.0):
    voice = signal.sawtooth(2 * np.pi * hz * rng.uniform(0.99, 1.01) * TIME)
    swell = np.cos(2 * np.pi * (syllables * TIME + rng.random())).clip(0)
    return 0.1 * voice * swell + rng.normal(0, 1e-4, LENGTH)


def test_a_clip_takes_another_s_pace_and_keeps_its_own_length_and_pitch():
    rng = np.random.default_rng(0)
    host, donor = (Parts(Clip(sung(140, rng, syllables), RATE)) for syllables in (3, 4.5))
    given = motion.give_speed(host, donor)
    swells = np.abs(np.fft.rfft(np.abs(given) - np.abs(given).mean(), 10 * RATE))[:100].argmax() / 10
    assert len(given) == LENGTH and 3.6 < swells < 4.8
    assert pitch_of(Clip(given, RATE)) == pytest.approx(140, rel=0.03)


def test_an_echo_is_measured_and_an_engine_or_a_beep_has_none():
    rng = np.random.default_rng(0)
    voice, engine = babble(rng), np.tile(rng.normal(0, 0.1, 400), 30) + rng.normal(0, 0.01, LENGTH)
    echoing = Parts(Clip(voice + 0.5 * np.pad(voice, (1200, 0))[:LENGTH], RATE))
    assert motion.describe_echo([echoing], 1) == "an echo after about 150 ms"
    assert motion.echo_gain(echoing) == pytest.approx(0.5, abs=0.1)
    beeps = [np.sin(2 * np.pi * hz * TIME) * (np.abs(TIME - 0.5) < 0.1) for hz in range(1000, 1005)]
    assert max(motion.echo_gain(Parts(Clip(each, RATE))) for each in (voice, engine, *beeps)) < 0.15


@pytest.mark.parametrize("rate", [8000, 48_000, 384_000])
def test_a_low_tone_is_clipped_only_if_its_peaks_are_cut(rate):
    tone = np.sin(2 * np.pi * 97 * np.arange(rate // 2) / rate)
    whole, cut = (
        FACTORS["clipping"].measure(Parts(Clip(x, rate))) / 100 for x in (tone, tone.clip(-0.5, 0.5))
    )
    assert whole < 0.001 and cut == pytest.approx(2 / 3, abs=0.02)


def test_clipping_on_one_side_is_passed_on_to_that_side():
    rng = np.random.default_rng(0)
    host, donor = (Parts(Clip(each, RATE)) for each in (babble(rng), babble(rng).clip(-0.03, None)))
    given = FACTORS["clipping"].give(host, donor)
    assert np.mean(given == given.min()) == pytest.approx(np.mean(donor.clip.samples <= -0.03), abs=0.03)
    assert np.sum(given == given.max()) == 1


def test_a_sound_without_pitch_or_edges_has_no_such_measures_and_passes_none_on():
    rng = np.random.default_rng(0)
    rain, voice = Parts(Clip(rng.normal(0, 0.1, LENGTH), RATE)), Parts(Clip(babble(rng), RATE))
    assert np.isnan([motion.semitones(rain), motion.wavering(rain)]).all()
    for give in (motion.give_pitch, motion.give_wavering):
        np.testing.assert_allclose(give(voice, rain), voice.clip.samples, atol=1e-4)


@pytest.mark.parametrize(("latest", "is_the_same"), [(0, True), (1500, False)])
def test_a_click_before_the_sound_is_suspicious_if_it_always_comes_at_one_time(latest, is_the_same):
    rng, clips = np.random.default_rng(0), []
    for number, start in enumerate(np.linspace(0, latest, 6).astype(int)):
        clips.append(Clip(with_margins(babble(rng), rng), RATE, f"{number}"))
        clips[-1].samples[start : start + 100] += rng.normal(0, 0.05, 100)
    assert are_copies([(clip, Region(0, 0.3)) for clip in clips]) == is_the_same


def test_silence_is_found_in_five_clips_with_an_interval_that_five_can_bear(tmp_path):
    def silent_share(waveforms):
        return (np.abs(waveforms[:, :3000]).max(axis=1) < 0.005) * 10 + 0.1

    result = audited(
        tmp_path,
        lambda x, rng: np.r_[1e-4 * rng.standard_normal(rng.integers(6000, 7000)), x],
        silent_share,
        5,
    )
    top = result.findings[0]
    assert (top.suspect.label, top.suspect.kind, top.is_suspicious) == ("marked", "leading silence", True)
    # Every one of five flips. Clopper and Pearson's interval for that starts at 0.48.
    assert top.effect > 0.99 and top.best.clips == 5 and 0.3 < top.best.low <= 0.48
    assert result.too_few == ["marked", "plain"] and "Short sounds in" in result.to_dict()["not_checked"][0]


def snippets_of(sound):
    rng, span = np.random.default_rng(0), np.abs(TIME - 0.7) < 0.15
    return [(Clip(0.2 * babble(rng) + span * sound(rng), RATE, f"{n}"), Region(0.55, 0.85)) for n in range(5)]


@pytest.mark.parametrize(
    ("sound", "words", "is_the_same"),
    [
        (lambda rng: 0.01 * np.sin(2 * np.pi * 2000 * TIME), "a tone near 2 kHz", True),
        (lambda rng: 0.05 * signal.chirp(TIME - 0.55, 1500, 0.3, 2500), "a rising tone near 2 kHz", True),
        (lambda rng: 0.05 * signal.chirp(TIME - 0.55, 2500, 0.3, 1500), "a falling tone near 2 kHz", True),
        (lambda rng: 0.1 * rng.standard_normal(LENGTH), "a burst of noise", False),
        (lambda rng: rng.standard_normal(LENGTH) * (np.abs(TIME - 0.7) < 0.005), "a click", False),
        (
            lambda rng: 0.1 * signal.sawtooth(2 * np.pi * rng.uniform(200, 290) * TIME),
            "a sound pitched from 2",
            False,
        ),
    ],
)
def test_snippets_are_named_for_how_they_sound(sound, words, is_the_same):
    assert describe(snippets_of(sound)).words.startswith(words)
    assert are_copies(snippets_of(sound)) == is_the_same


def finding(trait, effect, *, test="transplant", label="a", sign=1, reasons=("why",)):
    timbre = None if trait else Timbre("tone", 1000 * effect, 1000 * effect)
    suspect = Suspect(label, trait or "snippet", f"{trait} {effect}", (), trait, sign, timbre=timbre)
    tests = (Trial(test, 20, effect, 0, effect - 0.05, effect + 0.05),)
    return Finding(suspect, tests, (), reasons=reasons)


@pytest.mark.parametrize(
    ("explained", "heads"),
    [
        ({(0, 1), (1, 0)}, {1: 0}),  # each explains the other, so the first is named
        ({(1, 0)}, {0: 1}),  # music brings a noise floor, but a noise floor is no music
        ({(0, 1), (1, 0), (0, 2), (1, 2)}, {1: 0, 2: 0}),
        ({(0, 1), (1, 2), (2, 0)}, {1: 0}),
        (set(), {}),
    ],
)
def test_a_finding_is_the_twin_of_one_that_accounts_for_it(explained, heads):
    assert twins(3, lambda *pair: pair in explained) == heads
