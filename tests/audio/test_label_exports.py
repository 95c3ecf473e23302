"""What annotation tools and recognizers export, beyond plain tables."""

import csv
import io
import json

import pytest

from core.audio.labels import read_label_set, read_labels
from core.errors import EarmarkError

POND = [(0.5, 1.0, "owl"), (2.0, 2.5, "frog")]
UPLOAD = "/data/upload/3/1a2b3c4d-pond.wav"
MARKED = [{"start": start, "end": end, "channel": 0, "labels": [label]} for start, end, label in POND]
WORDS = [{"word": f" {label}.", "start": start, "end": end} for start, end, label in POND]


def results(values):
    return [{"from_name": "label", "type": "labels", "value": value} for value in values]


def table(*rows, separator=","):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue()


def eaf(origin=0):
    times = [round(1000 * time) - origin for start, end, _ in POND for time in (start, end)]
    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{at}" TIME_VALUE="{time}"/>' for at, time in enumerate(times))
    tiers = "".join(
        f'<TIER LINGUISTIC_TYPE_REF="d" TIER_ID="{label}s"><ANNOTATION>'
        f'<ALIGNABLE_ANNOTATION ANNOTATION_ID="a{at}" '
        f'TIME_SLOT_REF1="t{2 * at}" TIME_SLOT_REF2="t{2 * at + 1}">'
        f"<ANNOTATION_VALUE>{label}</ANNOTATION_VALUE>"
        "</ALIGNABLE_ANNOTATION></ANNOTATION></TIER>"
        for at, (_, _, label) in enumerate(POND)
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?><ANNOTATION_DOCUMENT FORMAT="3.0" VERSION="3.0"><HEADER>'
        f'<MEDIA_DESCRIPTOR MIME_TYPE="audio/x-wav" TIME_ORIGIN="{origin}"/></HEADER>'
        f"<TIME_ORDER>{slots}</TIME_ORDER>{tiers}</ANNOTATION_DOCUMENT>"
    )


WRONG = results([{"start": 0, "end": 3, "labels": ["wrong"]}])
TASK = {
    "data": {"audio": UPLOAD, "site": None},
    "annotations": [
        {"result": results([*MARKED, {"start": 0.5, "end": 1.0, "text": ["hoo"]}, {"choices": ["clear"]}])},
        {"result": WRONG, "was_cancelled": True},
    ],
    "predictions": [{"result": WRONG}],
}
STUDIO = [["annotation_id", "annotator", "audio", "label"], [1, 1, UPLOAD, json.dumps(MARKED)]]
FILES = {
    "studio.json": json.dumps([TASK], indent=2),
    "studio-min.json": json.dumps([{"audio": "/data/local-files/?d=my%20site/pond.wav", "label": MARKED}]),
    "studio-cloud.json": json.dumps({"result": results(MARKED), "task": {"data": TASK["data"]}}),
    "studio.csv": table(*STUDIO, [2, 1, "wood.wav", ""]),
    "studio.tsv": table(*STUDIO, separator="\t"),
    "lists.csv": "file,start_time,end_time,labels\n"
    "pond.wav,0.5,1,['owl']\npond.wav,1,2,[]\npond.wav,2,2.5,['frog']\n",
    "flags.csv": "file,start,end,owl,frog\npond.wav,0.5,1,yes,\npond.wav,1,2,no,no\npond.wav,2,2.5,no,TRUE\n",
    "words.csv": "owl,0.5,1.0\nfrog,2.0,2.5\n",
    "pond.srt": "1\r\n00:00:00,500 --> 00:00:01,000\r\n<i>owl</i>\r\n\r\n"
    "2\r\n00:00:02,000 --> 00:00:02,500\r\nfrog",
    "pond.vtt": "WEBVTT\n\nNOTE a remark\n\n00:00.500 --> 00:01.000 align:start\n<v Ann>owl\n\n"
    "NOTE another\n\nsecond\n00:02.000 --> 00:02.500\nfrog\n",
    "mac.srt": "1\r0:00:00,500 --> 0:00:01,000\rowl\r\r2\r0:00:02,000 --> 0:00:02,500\rfrog\r",
    "pond.eaf": eaf(),
    "late.eaf": eaf(origin=300),
    "whisperx.json": json.dumps(
        {"segments": [{"start": 0, "end": 3, "text": "x", "words": [*WORDS, {"word": "1990"}]}]}
    ),
    "whisper.json": json.dumps(
        {"text": "", "segments": [{"start": a, "end": b, "text": c} for a, b, c in POND]}
    ),
    "pipeline.json": json.dumps({"chunks": [{"timestamp": [a, b], "text": c} for a, b, c in POND]}),
    "cpp.json": json.dumps(
        {"transcription": [{"offsets": {"from": 1000 * a, "to": 1000 * b}, "text": c} for a, b, c in POND]}
    ),
    "lines.jsonl": "\n".join(json.dumps({"onset": a, "offset": b, "label": c}) for a, b, c in POND),
}


def read(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    regions = read_labels(tmp_path / name).for_clip("pond.wav").regions
    return [(each.start, each.end, each.label) for each in regions]


@pytest.mark.parametrize("name", FILES)
def test_each_export_gives_the_same_regions(tmp_path, name):
    assert read(tmp_path, name, FILES[name]) == POND


def test_an_upload_is_matched_to_its_clip_by_either_name(tmp_path):
    (tmp_path / "a.json").write_text(FILES["studio.json"])
    for name in ("pond.wav", "1a2b3c4d-pond.wav"):
        clips = [tmp_path / name, tmp_path / "wood.wav"]
        assert list(read_label_set(clips, [tmp_path / "a.json"]).regions) == clips[:1]


def test_only_the_rows_that_have_a_class_count(tmp_path):
    head = "file,start_time,end_time,OWL\n"
    assert read(tmp_path, "a.csv", head + "pond.wav,0.0,1.0,1\npond.wav,1.0,2.0,0\n") == [(0, 1, "OWL")]
    assert read(tmp_path, "a.csv", head + "pond.wav,0.0,1.0,0\npond.wav,1.0,2.0,0\n") == []
    noted = head.replace("OWL", "OWL,notes") + "pond.wav,0.0,1.0,1,faint\npond.wav,1.0,2.0,0,wind\n"
    assert read(tmp_path, "a.csv", noted) == [(0, 1, "OWL")]


@pytest.mark.parametrize("cell", ["\"['owl', 'frog']\"", "['owl' 'frog']", "owl;frog", '"owl,frog"'])
def test_a_row_may_list_several_labels(tmp_path, cell):
    assert read(tmp_path, "a.csv", f"start,end,labels\n1,2,{cell}\n") == [(1, 2, "owl"), (1, 2, "frog")]


RAVEN = "Begin Time (s)\tEnd Time (s)\tBegin File\n0.5\t1\tpond.wav\n64\t65\twood.wav\n"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "annotation_id,annotator,audio,label\n1,1,pond.wav,owl\n", "marks no regions"),
        ("a.json", '[{"audio": "pond.wav", "label": "owl"}]', "marks no regions"),
        ("a.json", FILES["studio.json"][:90], "not valid JSON"),
        ("a.csv", table(*STUDIO, [2, 1, UPLOAD, json.dumps(MARKED)[:50]]), "Line 3 .* not as valid JSON"),
        ("a.eaf", eaf()[:300], "not a whole ELAN file"),
        ("a.srt", FILES["pond.srt"].replace("00:00:02,500", "later"), "times cannot be read"),
        ("a.txt", "500\t1000\towl\n", "may be milliseconds or samples"),
        ("a.json", '[{"start": 8000, "end": 16000}]', "may be milliseconds or samples"),
        ("a.txt", RAVEN, "add the measurement File Offset"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, name, text, cause):
    with pytest.raises(EarmarkError, match=cause):
        read(tmp_path, name, text)
