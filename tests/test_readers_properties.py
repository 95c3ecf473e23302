"""Whatever a table holds and however it is saved, it reads back the same. Rubbish gets a message."""

import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.audio.labels import read_labels
from core.audio.regions import Region
from core.corpora.clip_reader import read_clips
from core.corpora.clip_set import ClipSource
from core.corpora.sentences import read_results, read_texts
from core.errors import EarmarkError
from core.tables.sheet import clean

WORDS = st.text("abé ,;'\"", max_size=10).map(lambda middle: clean(f"x{middle}y"))
WAYS = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t"),
        "ending": st.sampled_from(["\n", "\r\n"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "case": st.sampled_from([str.lower, str.upper, str.title]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "title": st.booleans(),
        "gaps": st.booleans(),
        "reverse": st.booleans(),
    }
)


def saved(header, rows, *, separator, ending, encoding, case, quoting, title, gaps, reverse):
    table = [row[::-1] if reverse else row for row in [list(map(case, header)), *rows]]
    blank, text = [""] * len(header), io.StringIO()
    lines = [["Made on Monday", *blank[1:]], blank] * title
    lines += [line for row in table for line in ([row, blank] if gaps else [row])]
    csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(lines)
    return text.getvalue().encode(encoding)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@given(pairs=st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=4), way=WAYS)
def test_results(folder, pairs, way):
    rows = [[f"00{number}", *pair] for number, pair in enumerate(pairs)]
    (folder / "results.csv").write_bytes(saved(["id", "reference", "hypothesis"], rows, **way))
    assert read_results(folder / "results.csv").rows[["id", "text", "hypothesis"]].to_numpy().tolist() == rows


@given(
    events=st.lists(st.tuples(st.integers(0, 9999), st.integers(1, 999), WORDS), min_size=1, max_size=4),
    way=WAYS,
)
def test_time_labels(folder, events, way):
    regions = [Region(start / 100, (start + length) / 100, label) for start, length, label in events]
    point = "," if way["separator"] == ";" else "."
    rows = [
        [*(str(time).replace(".", point) for time in (each.start, each.end)), each.label] for each in regions
    ]
    (folder / "labels.csv").write_bytes(saved(["start", "end", "label"], rows, **way))
    found = read_labels(folder / "labels.csv").for_clip("any.wav").regions
    assert sorted(found, key=repr) == sorted(regions, key=repr)


@given(
    events=st.lists(
        st.tuples(st.integers(0, 2), st.integers(0, 999), st.integers(1, 99), WORDS),
        min_size=1,
        max_size=4,
        unique=True,
    ),
    way=WAYS,
)
def test_a_raven_table_over_several_files(folder, events, way):
    """Its times run on through files of 16 s."""
    header = ["Begin Time (s)", "End Time (s)", "Begin File", "File Offset (s)", "Common Name"]
    rows, expected = [], {}
    for file, start, length, label in events:
        rows.append(
            [16 * file + start / 64, 16 * file + (start + length) / 64, f"{file}.wav", start / 64, label]
        )
        expected.setdefault(str(file), []).append(Region(start / 64, (start + length) / 64, label))
    (folder / "raven.txt").write_bytes(saved(header, rows, **way))
    assert read_labels(folder / "raven.txt").recordings == expected


EVENTS = st.lists(
    st.builds(
        lambda start, length, label, low, width: Region(
            start / 64, (start + length) / 64, label, low, low + width
        ),
        st.integers(0, 9999),
        st.integers(1, 999),
        WORDS,
        st.integers(0, 160_000).map(lambda eighths: eighths / 8),
        st.integers(1, 20_000),
    ),
    min_size=1,
    max_size=4,
    unique=True,
)
# Each tool's header, if it writes one, and its rows for an event. The last says whether it keeps the band.
TOOLS = {
    "Audacity": (None, lambda e: [[e.start, e.end, e.label], ["\\", e.low_hz, e.high_hz]], True),
    "Raven": (
        [
            "Selection",
            "View",
            "Begin Time (s)",
            "End Time (s)",
            "Low Freq (Hz)",
            "High Freq (Hz)",
            "Annotation",
        ],
        lambda e: [
            [1, view, e.start, e.end, e.low_hz, e.high_hz, e.label] for view in ("Waveform", "Spectrogram")
        ],
        True,
    ),
    "BirdNET": (
        ["Start (s)", "End (s)", "Scientific name", "Common name", "Confidence", "File"],
        lambda e: [[e.start, e.end, "Strix aluco", e.label, 0.9, "C:\\rec\\pond.wav"]],
        False,
    ),
    "Kaleidoscope": (
        ["FOLDER", "IN FILE", "OFFSET", "DURATION", "TOP1MATCH", "MANUAL ID"],
        lambda e: [["may", "pond.wav", e.start, e.end - e.start, e.label, ""]],
        False,
    ),
    "DCASE few-shot": (
        ["Audiofilename", "Starttime", "Endtime", "label", "Q"],
        lambda e: [
            ["pond.wav", e.start, e.end, e.label, "POS"],
            ["pond.wav", e.end, e.end + 1, e.label, "UNK"],
        ],
        False,
    ),
    "ELAN": (None, lambda e: [["calls", "", e.start, e.end, e.end - e.start, e.label]], False),
    "Sonic Visualiser": (None, lambda e: [[f"{e.start:.9f}", -1, f"{e.end - e.start:.9f}", e.label]], False),
}


@pytest.mark.parametrize("tool", TOOLS)
@settings(max_examples=25)
@given(events=EVENTS, way=WAYS)
def test_each_tools_labels(folder, tool, events, way):
    header, rows_of, has_bands = TOOLS[tool]
    rows = [row for event in events for row in rows_of(event)]
    if way["separator"] == ";":
        rows = [
            [str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in row] for row in rows
        ]
    if header is None:  # the place of each column is all that there is to go by
        header, way = rows.pop(0), way | {"reverse": False, "case": str}
    (folder / "labels.txt").write_bytes(saved(header, rows, **way))
    expected = events if has_bands else [Region(each.start, each.end, each.label) for each in events]
    assert read_labels(folder / "labels.txt").for_clip("pond.wav").regions == expected


@pytest.mark.parametrize(
    ("name", "line"),
    [("metadata.csv", "{id}|{text}|{text}"), ("1-2.trans.txt", "{id} {text}"), ("ref.trn", "{text} ({id})")],
)
@settings(max_examples=25)
@given(texts=st.lists(WORDS, min_size=2, max_size=4), way=WAYS)
def test_lists_with_ids_as_ljspeech_librispeech_and_sclite_have(folder, name, line, texts, way):
    rows = [[f"spk1-00{number}", text] for number, text in enumerate(texts)]
    lines = (line.format(id=key, text=text) + way["ending"] * (1 + way["gaps"]) for key, text in rows)
    (folder / name).write_bytes("".join(lines).encode(way["encoding"]))
    assert read_texts(folder / name).rows[["id", "text"]].to_numpy().tolist() == rows


@given(labels=st.lists(st.tuples(WORDS, WORDS), min_size=3, max_size=3), way=WAYS)
def test_metadata(folder, labels, way):
    (folder / "clips").mkdir(exist_ok=True)
    rows = [[f"{number}.wav", *pair] for number, pair in enumerate(labels)]
    for row in rows:
        (folder / "clips" / row[0]).touch()
    (folder / "clips" / "metadata.csv").write_bytes(saved(["file", "label", "speaker"], rows, **way))
    found = read_clips(ClipSource(str(folder / "clips")), "needed").clips
    assert [[each.name, each.label, each.speaker] for each in found] == rows


PIECES = ["id", "text", "hyp", "start", "end", "1", "2.5", "-3", "nan", "1e999", *',;\t "{}[]:\n\r\0é']


@pytest.mark.parametrize(
    "name", ["a.csv", "a.txt", "a.jsonl", "a.xlsx", "a.rttm", "a.ctm", "a.lab", "a.TextGrid"]
)
@given(
    data=st.lists(st.sampled_from(PIECES), max_size=30).map(lambda each: "".join(each).encode()) | st.binary()
)
def test_rubbish_gives_rows_or_a_message_and_never_a_crash(folder, name, data):
    (folder / name).write_bytes(data)
    for read in (read_texts, read_results):
        with suppress(EarmarkError):
            assert read(folder / name).rows["id"].ne("").all()
    with suppress(EarmarkError):
        for regions in read_labels(folder / name).recordings.values():
            assert all(0 <= each.start <= each.end < float("inf") for each in regions)
