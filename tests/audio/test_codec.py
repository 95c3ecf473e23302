import io
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

from core.audio import codec
from core.audio.clip import Clip
from core.audio.codec import encode_audio, load_audio
from core.audio.regions import Region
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
    assert clip.seconds == pytest.approx(1, abs=0.03) and clip.notes == ()
    assert np.argmax(np.abs(clip.samples) > 0.2) / clip.rate == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize("channels", [2, 6, 12])
def test_sound_in_one_channel_is_mixed_down_without_a_warning(tmp_path, channels):
    clip = load_audio(saved(tmp_path / "a.wav", np.c_[np.zeros((RATE, channels - 1)), tone()]))
    assert np.abs(clip.samples - tone() / channels).max() < 1e-4
    assert clip.notes == ()


def test_of_channels_that_cancel_the_loudest_is_read(tmp_path):
    clip = load_audio(saved(tmp_path / "a.wav", np.c_[-0.9 * tone(), tone()]))
    assert np.abs(clip.samples - tone()).max() < 1e-4 and "only channel 2" in clip.notes[0]


@pytest.mark.parametrize(
    ("gain", "divisor"), [(2**15, 2**15), (300, 2**15), (2**23, 2**23), (2**31, 2**31), (40, 1)]
)
def test_floats_on_the_scale_of_integers_are_told_from_loud_ones(tmp_path, gain, divisor):
    clip = load_audio(saved(tmp_path / "a.wav", gain * tone(), subtype="FLOAT"))
    assert clip.samples == pytest.approx(tone() * gain / divisor) and len(clip.notes) == (divisor > 1)


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3"])
def test_a_stretch_and_a_stream_are_the_same_sound_as_the_whole(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(codec, "_BLOCK_SAMPLES", 5000)
    swell = np.tile(tone(), 5) * np.linspace(0.2, 1, 5 * RATE)
    whole = load_audio(path := saved(tmp_path / f"a.{suffix}", np.c_[swell, -0.9 * swell]))
    part = load_audio(path, Region(3.21, 4))
    assert np.array_equal(part.samples, whole.between(3.21, 4)) and part.notes == whole.notes != ()
    assert np.corrcoef(load_audio(path, Region(3.21, 4), channel=2).samples, part.samples)[0, 1] < -0.9
    blocks = list(codec.AudioStream(path).blocks(16_000))
    assert max(map(len, blocks)) < 8000
    assert np.abs(np.concatenate(blocks) - whole.at_rate(16_000).samples).max() < 1e-4
    monkeypatch.setattr(codec, "MAX_SECONDS", 2)
    assert np.abs(load_audio(path, Region(3.21, 4)).samples - part.samples).max() < 1e-3
    with pytest.raises(EarmarkError, match=r"ends at 5\.0\d s, before 9 s"):
        load_audio(path, Region(9, 10))
    with pytest.raises(EarmarkError, match="no channel 3"):
        load_audio(path, channel=3)


def test_reading_and_resampling_load_no_heavy_library(tmp_path):
    paths = [str(saved(tmp_path / f"a.{suffix}", tone())) for suffix in ("wav", "flac", "ogg")]
    code = (
        f"import sys, core.audio.recent as r; [r.recent_clip(path, 16000) for path in {paths}]; "
        "print({'torch', 'librosa', 'scipy', 'pandas', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2]) == b"set()\n"


def test_energy_lost_to_resampling_is_reported():
    assert "above 8 kHz" in Clip(tone(10_000), RATE).at_rate(16_000).notes[0]
    upsampled = Clip(tone(rate=8000), 8000).at_rate(16_000)
    assert np.abs(upsampled.samples - tone(rate=16_000))[200:-200].max() < 1e-3
    assert upsampled.notes == Clip(tone(), RATE).at_rate(16_000).notes == ()


def test_peaks_above_1_do_not_wrap_around():
    samples, _ = soundfile.read(io.BytesIO(encode_audio(np.array([1.3, -1.3, 0.1]), RATE)))
    assert samples == pytest.approx([1, -1, 0.1], abs=1e-3)


@pytest.mark.parametrize("suffix", ["wav", "aiff", "flac", "mp3"])
def test_a_file_cut_off_gives_its_start_and_a_warning(tmp_path, suffix):
    path = saved(tmp_path / f"a.{suffix}", np.tile(tone(), 4))
    whole = load_audio(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    clip = load_audio(path)
    assert whole.notes == () and f"cut off. Only its first {clip.seconds:.2f} s" in clip.notes[0]
    assert 1.6 < clip.seconds < 2.1
    assert np.array_equal(clip.samples[:RATE], whole.samples[:RATE])


@pytest.mark.parametrize("size", [0xFFFFFFFF, 0x7FFFF024, 0])
def test_a_wav_that_was_written_to_a_pipe_is_not_called_cut_off(tmp_path, size):
    data = bytearray(saved(tmp_path / "a.wav", tone()).read_bytes())
    data[4:8] = data[40:44] = size.to_bytes(4, "little")
    clip = codec.decode_audio(bytes(data), name="a.wav")
    assert (clip.seconds, clip.notes) == (1, ())


def mp3(samples, rate, layout="mono", **options):
    with av.open(buffer := io.BytesIO(), "w", format="mp3", options=options) as media:
        stream = media.add_stream("mp3", rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.rate, frame.pts = rate, 0
        media.mux(stream.encode(frame) + stream.encode(None))
    return buffer.getvalue()


@pytest.mark.parametrize("options", [{}, {"write_xing": "0", "id3v2_version": "0"}, {"write_id3v1": "1"}])
@pytest.mark.parametrize("rates", [(44_100, 22_050), (16_000, 48_000), (44_100, 44_100)])
def test_joined_mp3s_are_decoded_whole(rates, options):
    first, second = np.tile(tone(440, rates[0]), 2), np.tile(tone(1000, rates[1]), 2)
    data = mp3(first, rates[0], **options) + mp3(second, rates[1], "stereo", **options)
    clip = codec.decode_audio(data, name="joined.mp3")
    assert (clip.rate, clip.notes) == (max(rates), ())
    assert clip.seconds == pytest.approx(4, abs=0.25)
    assert [np.abs(np.fft.rfft(clip.between(at, at + 1))).argmax() for at in (0.5, 2.7)] == [440, 1000]


def test_damage_in_the_middle_is_skipped_with_a_warning(tmp_path):
    data = bytearray(mp3(np.tile(tone(), 4), RATE))
    data[len(data) // 2 : len(data) // 2 + 1000] = bytes([7]) * 1000
    clip = codec.decode_audio(bytes(data), name="a.mp3")
    assert clip.seconds > 3.5 and "Some of it was skipped" in clip.notes[0]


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
