"""Files that are valid but unusual give the same answer as a plain one, through the commands."""

import os
import struct
import sys
from datetime import time, timedelta

import av
import numpy as np
import openpyxl
import pytest
import soundfile

from core.api import load_audio
from core.audio.labels import read_labels

RATE = 16_000
MODEL = """
import numpy as np
def model(waveforms):
    peak = np.abs(waveforms).max(axis=1)
    return np.c_[np.ones(len(peak)), 10 * peak * (peak < 2)]
model.labels = ["quiet", "beep"]
"""


def beep(rate=RATE):
    """Two seconds, with a tone from 1.5 to 1.7 s."""
    seconds = np.arange(2 * rate) / rate
    return (0.5 * np.sin(2 * np.pi * 440 * seconds) * (np.abs(seconds - 1.6) < 0.1)).astype(np.float32)


def encoded(path, encoder, rate=RATE, keeps=lambda seconds: True):
    with av.open(path, "w") as media:
        stream = media.add_stream(encoder, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(beep(rate)[None], "flt", "mono")
        frame.rate, frame.pts = rate, 0
        packets = stream.encode(frame) + stream.encode(None)
        media.mux([packet for packet in packets if keeps(packet.pts * packet.time_base)])


@pytest.fixture
def run(earmark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(MODEL)
    return lambda *arguments: earmark(*arguments, "--model", "mine.py:model")


@pytest.mark.parametrize(
    ("name", "write", "note"),
    [
        ("gap.webm", lambda path: encoded(path, "libopus", 48_000, lambda at: not 0.3 < at < 1.2), "Silence"),
        ("scale.wav", lambda path: soundfile.write(path, beep() * 32768, RATE, "FLOAT"), "16-bit"),
        ("phase.wav", lambda path: soundfile.write(path, np.c_[beep(), -beep()], RATE), "channel 1"),
        ("packed.wv", lambda path: encoded(path, "wavpack"), ""),
    ],
)
def test_the_beep_is_found_where_it_is(run, name, write, note):
    write(name)
    result = run("explain", name, "--json").json()
    assert result["target"] == "beep"
    assert 1.45 < result["events"][0]["start"] < result["events"][0]["end"] < 1.75
    assert note in " ".join(result["warnings"])


def test_the_pauses_of_a_phones_amr_keep_their_length(tmp_path):
    speech, pause = b"\x04" + bytes(range(40, 52)), b"\x7c"  # a packet is 20 ms
    (tmp_path / "memo.amr").write_bytes(b"#!AMR\n" + speech * 10 + pause * 50 + speech * 10 + pause * 30)
    clip = load_audio(tmp_path / "memo.amr")
    assert clip.seconds == 2 and clip.between(1.2, 1.4).any() and not clip.between(0.2, 1.2).any()


def test_a_stretch_of_three_hours_is_explained(run):
    size = 2 * RATE * 3 * 3600
    layout = struct.pack("<IHHIIHH", 16, 1, 1, RATE, 2 * RATE, 2, 16)
    with open("night.wav", "wb") as file:  # noqa: PTH123
        file.write(
            b"RIFF" + struct.pack("<I", size + 36) + b"WAVEfmt " + layout + b"data" + struct.pack("<I", size)
        )
        file.seek(44 + 2 * RATE * 9000)
        file.write((beep() * 32767).astype("<i2").tobytes())
        file.truncate(44 + size)
    result = run("explain", "night.wav", "--stretch", "9000-9002", "--json").json()
    assert (result["target"], len(result["importance"])) == ("beep", 20)
    assert np.argmax(result["importance"]) in (15, 16)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_utf8_is_skipped_by_name(run, tmp_path):
    (tmp_path / "clips").mkdir()
    soundfile.write("clips/tea.wav", beep(), RATE)
    (odd := tmp_path / "clips" / os.fsdecode(b"caf\xe9.wav")).hardlink_to("clips/tea.wav")
    for arguments, code in (
        (["explain", "clips"], 0),
        (["explain", odd], 2),
        (["stress", "clips", "--edit", "gain"], 0),
    ):
        done = run(*arguments)
        assert done.code == code and "caf\\xe9.wav" in done.err + done.out


def test_a_benchmark_says_what_was_noticed_in_a_clip(run, tmp_path):
    soundfile.write("phase.wav", np.c_[beep(), -beep()], RATE)
    (tmp_path / "phase.txt").write_text("1.5\t1.7\tbeep\n")
    done = run("benchmark", "phase.wav", "--truth", "phase.txt", "--method", "auto")
    assert done.code == 0 and "only channel 1" in done.err + done.out


@pytest.mark.parametrize(
    ("unit", "cells", "shown_as", "seconds"),
    [
        (" (mm:ss)", (time(0, 2), time(1, 4)), "h:mm", (2, 64)),
        ("", (time(0, 2), time(1, 4)), "h:mm", (2, 64)),
        (" (mm:ss)", (time(0, 2), time(1, 4)), "hh:mm:ss", (2, 64)),
        (" (mm:ss)", (timedelta(hours=25, minutes=30), timedelta(hours=26)), "[h]:mm:ss", (1530, 1560)),
        (" (mm:ss)", (time(0, 2), time(0, 2, 1, 500_000)), "mm:ss.0", (120, 121.5)),
        (" (hh:mm)", (time(0, 2), time(1, 4)), "h:mm", (120, 3840)),
        ("", (time(0, 2), time(0, 3)), "h:mm:ss", (120, 180)),
    ],
)
def test_a_workbooks_times_are_read_as_they_were_typed(tmp_path, unit, cells, shown_as, seconds):
    book = openpyxl.Workbook()
    book.active.append([f"Start{unit}", f"End{unit}", "label"])
    book.active.append([*cells, "dog"])
    book.active["A2"].number_format = book.active["B2"].number_format = shown_as
    book.save(tmp_path / "a.xlsx")
    (region,) = read_labels(tmp_path / "a.xlsx").recordings[""]
    assert (region.start, region.end) == seconds


def test_minutes_and_seconds_typed_in_excel_are_the_truth(run):
    soundfile.write("a.wav", np.r_[np.zeros(RATE), beep()], RATE)
    book = openpyxl.Workbook()
    book.active.append(["Start (mm:ss)", "End (mm:ss)"])
    book.active.append([time(0, 2), time(0, 3)])
    book.active["A2"].number_format = book.active["B2"].number_format = "h:mm"
    book.save("a.xlsx")
    assert run("explain", "a.wav", "--truth", "a.xlsx", "--json").json()["auc"] > 0.5


@pytest.mark.parametrize(
    ("encoding", "said"), [("cp1251", "в нашем саду живёт сова"), ("cp1253", "η γάτα κοιμάται στο σπίτι")]
)
def test_text_in_another_code_page_has_the_same_words(earmark, tmp_path, encoding, said):
    table = f"reference,hypothesis\n{said},{said.rpartition(' ')[0]}\n"
    (tmp_path / "a.csv").write_bytes(table.encode(encoding))
    (tmp_path / "b.csv").write_bytes(table.encode())
    old, new = (
        earmark("wer", tmp_path / name, "--normalizer", "basic", "--json").json()
        for name in ("a.csv", "b.csv")
    )
    assert old["wer"] == 0.2 and old == new
