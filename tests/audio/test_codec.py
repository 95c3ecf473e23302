import io

import av
import numpy as np
import pytest
import soundfile

from core.audio import codec
from core.audio.clip import Clip
from core.audio.codec import encode_audio, load_audio
from core.errors import EarmarkError

RATE = 48_000


def tone(hz=440, rate=RATE):
    return (0.5 * np.sin(2 * np.pi * hz * np.arange(rate) / rate)).astype(np.float32)


def saved(path, samples, **options):
    soundfile.write(path, samples, RATE, **options)
    return path


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_every_depth_gives_the_same_samples(tmp_path, subtype):
    clip = load_audio(saved(tmp_path / "TONE.WAV", tone(), subtype=subtype))
    assert clip.rate == RATE
    assert np.abs(clip.samples - tone()).max() < (0.01 if subtype == "PCM_U8" else 1e-4)


@pytest.mark.parametrize(
    ("name", "encoder"),
    [("a.m4a", "aac"), ("a.webm", "libopus"), ("a.mp3", "mp3"), ("a.ogg", "libopus"), ("a.flac", "flac")],
)
def test_compressed_files_open_with_their_timing(tmp_path, name, encoder):
    late_tone = tone() * (np.arange(RATE) >= RATE // 2)
    with av.open(tmp_path / name, "w") as media:
        stream = media.add_stream(encoder, RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(late_tone[None], "flt", "mono")
        frame.rate, frame.pts = RATE, 0
        media.mux(stream.encode(frame) + stream.encode(None))
    clip = load_audio(tmp_path / name)
    assert clip.seconds == pytest.approx(1, abs=0.03)
    assert np.argmax(np.abs(clip.samples) > 0.2) / clip.rate == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize("channels", [2, 6, 12])
def test_sound_in_one_channel_is_mixed_down_without_a_warning(tmp_path, channels):
    clip = load_audio(saved(tmp_path / "a.wav", np.c_[np.zeros((RATE, channels - 1)), tone()]))
    assert np.abs(clip.samples - tone() / channels).max() < 1e-4
    assert clip.notes == ()


def test_channels_that_cancel_are_reported(tmp_path):
    assert "cancel" in load_audio(saved(tmp_path / "a.wav", np.c_[tone(), -0.9 * tone()])).notes[0]


def test_energy_lost_to_resampling_is_reported():
    assert "above 8 kHz" in Clip(tone(10_000), RATE).at_rate(16_000).notes[0]
    upsampled = Clip(tone(rate=8000), 8000).at_rate(16_000)
    assert np.abs(upsampled.samples - tone(rate=16_000))[200:-200].max() < 1e-3
    assert upsampled.notes == Clip(tone(), RATE).at_rate(16_000).notes == ()


def test_peaks_above_1_do_not_wrap_around():
    samples, _ = soundfile.read(io.BytesIO(encode_audio(np.array([1.3, -1.3, 0.1]), RATE)))
    assert samples == pytest.approx([1, -1, 0.1], abs=1e-3)


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_a_file_cut_off_gives_its_start(tmp_path, suffix):
    path = saved(tmp_path / f"a.{suffix}", tone())
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    samples = load_audio(path).samples
    assert 0.3 < len(samples) / RATE < 0.55
    assert np.abs(samples - tone()[: len(samples)]).max() < 1e-4


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "Cannot open"),
        (lambda path: path.write_bytes(b""), "cannot be read as audio"),
        (lambda path: path.write_text("just some words"), "cannot be read as audio"),
        (lambda path: saved(path, tone()[:0]), "too short|cannot be read"),
        (lambda path: saved(path, tone()[:399]), "too short: 399 samples"),
        (lambda path: saved(path, tone() * np.nan, subtype="FLOAT"), "NaN"),
    ],
)
def test_unusable_audio_says_why(tmp_path, make, message):
    make(tmp_path / "a.wav")
    with pytest.raises(EarmarkError, match=message):
        load_audio(tmp_path / "a.wav")


def test_a_playlist_cannot_pull_in_other_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "other.wav", tone())
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(EarmarkError, match="cannot be read as audio"):
        load_audio(tmp_path / "list.wav")


def test_audio_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(codec, "MAX_SECONDS", 0)
    with pytest.raises(EarmarkError, match="longer than the limit"):
        load_audio(saved(tmp_path / "a.wav", tone()))
