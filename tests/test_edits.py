"""Each edit does what its level says, as measured here on signals with known answers."""

import pickle

import numpy as np
import pytest

from core.audio.clip import Clip
from core.edits.effects import EDITS, Edit, Effect, own_noise
from core.errors import EarmarkError

RATE = 16_000


def tone(hz, seconds=1.0, rate=RATE, size=0.1):
    return Clip(size * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate), rate)


def decibels(samples, reference):
    return 10 * np.log10(np.mean(samples**2) / np.mean(reference**2))


def strongest_hz(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_repeats_travels_and_takes_odd_clips(name):
    edit, clip = EDITS[name], tone(440, 0.3)
    level, before = edit.levels[-1], clip.samples.copy()
    copy = pickle.loads(pickle.dumps(edit))
    assert edit(clip, level).digest == copy(clip, level).digest
    assert copy.describe(level) == edit.describe(level)
    assert np.array_equal(clip.samples, before)
    for odd in (Clip(np.zeros(400), 8000), tone(30_000, 0.002, 256_000), tone(440, 0.1, 44_100, size=1)):
        edited = edit(odd, level)
        assert edited.rate == odd.rate and np.abs(edited.samples).max() <= 1
        assert len(edited.samples) == len(odd.samples) or not edit.keeps_time


def test_gain_is_in_decibels_and_saturates():
    clip = tone(440)
    assert decibels(EDITS["gain"](clip, -12).samples, clip.samples) == pytest.approx(-12, abs=0.01)
    assert EDITS["gain"](clip, 40).samples.max() == 1


@pytest.mark.parametrize("edit", [EDITS["noise"], own_noise([tone(3000, 0.2, 44_100)])])
def test_noise_is_measured_against_the_sound_and_not_its_pauses(edit):
    sound = tone(440).samples
    clip = Clip(np.pad(sound, RATE), RATE)
    loud, faint = (edit(clip, level).samples - clip.samples for level in (10, 30))
    assert decibels(loud, sound) == pytest.approx(-10, abs=0.1)
    assert np.allclose(loud, 10 * faint, atol=1e-5)
    assert edit(clip, 10, seed=1).digest != edit(clip, 10).digest


def test_own_noise_keeps_its_pitch_at_another_rate():
    clip = tone(440)
    added = own_noise([tone(3000, 0.2, 44_100)])(clip, 10).samples - clip.samples
    assert strongest_hz(added) == pytest.approx(3000, abs=2)
    with pytest.raises(EarmarkError, match="silent"):
        own_noise([Clip(np.zeros(500), RATE)])


def test_reverb_falls_by_sixty_decibels_in_its_time():
    click = np.zeros(RATE)
    click[0] = 0.5
    heard = EDITS["reverb"](Clip(click, RATE), 0.5).samples
    assert decibels(heard[4100:4900], heard[100:900]) == pytest.approx(-30, abs=1.5)


@pytest.mark.parametrize(
    ("name", "level", "kept", "lost"),
    [("phone", 3400, 1000, 100), ("phone", 3400, 3000, 5000), ("resample", 50, 3000, 4500)],
)
def test_bands(name, level, kept, lost):
    def change(hz):
        return decibels(EDITS[name](tone(hz), level).samples, tone(hz).samples)

    assert change(kept) > -2 and change(lost) < -30


def test_the_codec_stays_aligned_and_loses_more_at_fewer_bits():
    time = np.arange(RATE) / RATE
    clip = Clip(0.3 * np.sin(2 * np.pi * (200 + 900 * time) * time), RATE)
    coarse, fine = (decibels(EDITS["codec"](clip, k).samples - clip.samples, clip.samples) for k in (8, 64))
    assert fine < -20 and coarse > fine + 6


def test_speed_keeps_the_pitch_and_pitch_keeps_the_length():
    faster, higher = EDITS["speed"](tone(440), 25), EDITS["pitch"](tone(440), 12)
    assert (faster.seconds, higher.seconds) == (0.8, 1)
    assert strongest_hz(faster.samples) == pytest.approx(440, abs=3)
    assert strongest_hz(higher.samples) == pytest.approx(880, abs=3)


def test_clipping_trim_pad_and_shift():
    clip = tone(440)
    assert EDITS["clipping"](clip, 20).samples.max() == pytest.approx(0.01, rel=0.01)
    padded = EDITS["pad"](clip, 0.5)
    assert padded.seconds == 2
    assert np.array_equal(EDITS["trim"](padded, 30).samples, clip.samples)
    assert np.array_equal(EDITS["shift"](clip, 10).samples[160:], clip.samples[:-160])


def test_levels_run_from_mild_to_harsh_each_way():
    assert EDITS["gain"].directions == [(-6, -12, -24), (6, 12)]
    assert EDITS["noise"].at([0, 15, 5]).directions == [(15, 5, 0)]
    with pytest.raises(EarmarkError, match="from -50 to 100"):
        EDITS["speed"].at([-100])


def test_a_users_edit_is_checked():
    flipped = Edit("backwards", lambda clip, level, rng: clip.samples[::-1], (1,))
    assert np.array_equal(flipped(tone(440), 1).samples, tone(440).samples[::-1])
    with pytest.raises(EarmarkError, match="“stereo” must return"):
        Edit("stereo", lambda clip, level, rng: np.zeros((2, 900)), (1,))(tone(440), 1)


def test_an_effect_is_an_edit_at_a_level_and_its_key_tells_its_sounds_apart():
    clip, louder = tone(440, 0.3), Effect("gain", 6)
    assert decibels(louder.render(clip).samples, clip.samples) == pytest.approx(6, abs=0.01)
    assert (louder.wording, louder.keeps_time, Effect("pad", 1).keeps_time) == ("6 dB louder", True, False)
    noises = [Effect("noise", 10), Effect("noise", 10.0), Effect("noise", 20), Effect("noise", 10, seed=1)]
    assert len({each.key for each in noises}) == len({each.render(clip).digest for each in noises}) == 3
    with pytest.raises(EarmarkError, match="no edit “loud”"):
        Effect("loud", 6)
