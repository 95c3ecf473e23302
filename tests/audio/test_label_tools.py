"""Labels as the field's tools write them. An owl calls at 0.5 to 1 s, and a frog at 2 to 2.5 s."""

from dataclasses import replace

import openpyxl
import pytest

from core.audio.labels import (
    Truth,
    choose_labels,
    parse_column_picks,
    preview_labels,
    read_label_set,
    read_labels,
)
from core.audio.regions import Region
from core.errors import EarmarkError

OWL, FROG = Region(0.5, 1, "owl"), Region(2, 2.5, "frog")
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\t"
BIRDNET = (
    RAVEN
    + "Low Freq (Hz)\tHigh Freq (Hz)\tCommon Name\tSpecies Code\tConfidence\tBegin Path\tFile Offset (s)\n"
)
# The text, and the note that it must give, if any.
POND = {
    "birdnet-combined.txt": (
        BIRDNET + "1\tSpectrogram 1\t1\t0\t3\t0\t15000\tnocall\tnocall\t1.0\t/rec/dry.wav\t0\n"
        "2\tSpectrogram 1\t1\t60.5\t61\t0\t15000\towl\towl1\t0.9\t/rec/pond.wav\t0.5\n"
        "3\tSpectrogram 1\t1\t62\t62.5\t0\t15000\tfrog\tfrog1\t0.8\t/rec/pond.wav\t2.0\n",
        "a detector's output",
    ),
    "birdnet.csv": (
        "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
        "0.5,1,Strix x,owl,0.9,C:\\rec\\pond.wav\n2,2.5,Rana y,frog,0.8,C:\\rec\\pond.wav\n",
        "a detector's output",
    ),
    "birdnet-r.csv": (
        "filepath,start,end,scientific_name,common_name,confidence,lat,lon,week\n"
        "/rec/pond.wav,0.5,1,Strix x,owl,0.9,-1,-1,-1\n/rec/wood.wav,1.5,2,Strix x,owl,0.9,-1,-1,-1\n"
        "/rec/pond.wav,2,2.5,Rana y,frog,0.9,-1,-1,-1\n",
        "a detector's output",
    ),
    "kaleidoscope.csv": (
        "INDIR,FOLDER,IN FILE,OFFSET,DURATION,TOP1MATCH,MANUAL ID\n"
        "/rec,may,pond.wav,0.5,0.5,owl,\n/rec,may,pond.wav,2,0.5,frog,\n/rec,may,wood.wav,0,3,owl,\n",
        None,
    ),
    "raven-files.txt": (
        RAVEN + "Begin File\tFile Offset (s)\tAnnotation\n1\tWaveform 1\t1\t0.2\t0.6\tshort.wav\t0.2\towl\n"
        "2\tWaveform 1\t1\t1.5\t2\tpond.wav\t0.5\towl\n2\tSpectrogram 1\t1\t1.5\t2\tpond.wav\t0.5\towl\n"
        "3\tWaveform 1\t1\t3\t3.5\tpond.wav\t2\tfrog\n",
        None,
    ),
    "raven-no-offset.txt": (
        RAVEN + "Begin File\tSpecies\n1\tS\t1\t0.5\t1\tpond.wav\towl\n2\tS\t1\t2\t2.5\tpond.wav\tfrog\n"
        "3\tS\t1\t1\t5\twood.wav\towl\n",
        "",
    ),
    "raven-own-column.txt": (
        RAVEN + "Annotation\tCall\n1\tS\t1\t0.5\t1\t\towl\n2\tS\t1\t2\t2.5\t\tfrog\n",
        "took 'Call' as the label",
    ),
    "unknown-file-column.csv": (
        "Aufnahme,start,end,label\npond.WAV,0.5,1,owl\nwood.WAV,0,1,owl\npond.WAV,2,2.5,frog\n",
        None,
    ),
    "numbered.csv": ("id,start,end,label\n1,0.5,1,owl\n2,2,2.5,frog\n", "did not take 'id'"),
    "unused.csv": ("start,end,label,checked\n0.5,1,owl,sure\n2,2.5,frog,wrong\n", "did not use 'checked'"),
    "flag.csv": ("start,end,label,keep\n0.5,1,owl,1\n2,2.5,frog,0\n", "did not use 'keep'"),
    "sonic.txt": (
        "0.500000000\t1\t0.500000000\towl\n2.000000000\t3\t0.500000000\tfrog\n",
        "Sonic Visualiser",
    ),
    "sonic-saved-again.csv": ("0.5,1,0.5,owl\n2,1,0.5,frog\n", "Sonic Visualiser"),
    "with-duration.txt": ("0.5\t1\t0.5\towl\n2\t2.5\t0.5\tfrog\n", None),
    "elan.txt": ("calls\t\t0.5\t1.0\t0.5\towl\ncalls\t\t2.0\t2.5\t0.5\tfrog\n", None),
    "elan-ms.txt": ("calls\tA\t500\t1000\t500\towl\ncalls\tA\t2000\t2500\t500\tfrog\n", "as milliseconds"),
    "elan-twice.txt": (
        "calls\t\t00:00:00.500\t0.5\t00:00:01.000\t1.0\t00:00:00.500\t0.5\towl\n"
        "calls\t\t00:00:02.000\t2.0\t00:00:02.500\t2.5\t00:00:00.500\t0.5\tfrog\n",
        None,
    ),
    "elan-tiers.txt": ("near\t\t0.5\t1.0\t0.5\towl\nfar\t\t2.0\t2.5\t0.5\tfrog\n", "did not use column 1"),
    "elan-header.txt": (
        "Begin Time - msec\tEnd Time - msec\tcalls\n500\t1000\towl\n2000\t2500\tfrog\n",
        "took 'calls'",
    ),
    "dcase2017.txt": ("a/pond.wav\tpark\t0.5\t1\towl\na/pond.wav\tpark\t2\t2.5\tfrog\n", None),
    "few-shot.csv": (
        "Audiofilename,Starttime,Endtime,owl,frog\npond.wav,0.5,1,POS,NEG\npond.wav,1.2,1.4,UNK,UNK\n"
        "pond.wav,2,2.5,NEG,POS\n",
        "left out 1 of 3 rows",
    ),
    "framed.tsv": (
        "segment_id\tstart_time_seconds\tend_time_seconds\tlabel\tpresent\npond\t0.5\t1\towl\tPRESENT\n"
        "pond\t1\t2\towl\tNOT_PRESENT\npond\t2\t2.5\tfrog\tPRESENT\n",
        "left out 1 of 3 rows",
    ),
    "total.csv": (
        "filename,onset,offset,event_label\npond.wav,0.5,1,owl\npond.wav,2,2.5,frog\nTotal,2.5,3.5,\n",
        "skipped line 4",
    ),
    "summe.csv": (
        "filename,onset,offset,event_label\npond.wav,0.5,1,owl\npond.wav,2,2.5,frog\nSumme,2.5,3.5,\n",
        "skipped line 4",
    ),
    "htk.lab": ("5000000 10000000 owl -31.5\n20000000 25000000 frog -12.25\n", "100 ns"),
    "seconds.lab": ("0.5 1 owl\n2 2.5 frog\n", None),
    "reaper.csv": (
        "#,Name,Start,End,Length\nM1,note,0:00.100,,\nR1,owl,0:00.500,0:01.000,0:00.500\n"
        "R2,frog,0:02.000,0:02.500,0:00.500\n",
        "skipped line 2: a marker",
    ),
    "network-paths.csv": (
        "file,start,end,label\n\\\\nas\\rec\\pond.wav,0.5,1,owl\n\\\\nas\\rec\\pond.wav,2,2.5,frog\n",
        None,
    ),
    "numbered-from-0.csv": ("id,start,end,label\n0,0.5,1,owl\n1,2,2.5,frog\n", "did not take 'id'"),
    "unused-number.csv": ("start,end,label,conf\n0.5,1,owl,0.9\n2,2.5,frog,0.02\n", "did not use 'conf'"),
    "sparse-flag.csv": ("start,end,label,exclude\n0.5,1,owl,\n2,2.5,frog,1\n", "did not use 'exclude'"),
    "all-wrong.csv": ("start,end,label,correct\n0.5,1,owl,no\n2,2.5,frog,no\n", "did not use 'correct'"),
    "side-by-side.csv": ("start,end,label,start,end\n0.5,1,owl,3,4\n2,2.5,frog,3,4\n", "did not use 'start'"),
    "raven-measurements.txt": (
        RAVEN + "Peak Freq (Hz)\tAnnotation\n1\tS\t1\t0.5\t1\t800\towl\n2\tS\t1\t2\t2.5\t900\tfrog\n",
        None,
    ),
    "a-column-for-each-class.csv": (
        "file,start_time,end_time,owl,frog\npond.wav,0.5,1,1.0,0.0\npond.wav,2,2.5,0.0,1.0\n",
        "took 'owl', 'frog' as classes",
    ),
    "merged-cells.csv": (
        "file,start,end,label\nwood.wav,0,1,owl\n,1,2,owl\npond.wav,0.5,1,owl\n,2,2.5,frog\n",
        "lines 3, 5 from the row above",
    ),
    "r-row-names.txt": ("start\tend\tlabel\n1\t0.5\t1\towl\n2\t2\t2.5\tfrog\n", None),
    "msecs.csv": ("start (msecs),end (msecs),label\n500,1000,owl\n2000,2500,frog\n", None),
    "clock.csv": ("Start (mm:ss),End (mm:ss),Label\n00:00.5,00:01,owl\n00:02,00:02.5,frog\n", None),
    "unknown-header.csv": ("Anfang;Ende;Art\n0,5;1;owl\n2;2,5;frog\n", "'Ende' as the end, in seconds"),
    "audition.csv": (
        "Name\tStart\tDuration\tTime Format\tType\nowl\t0:00.500\t0:00.500\tdecimal\tCue\n"
        "frog\t0:02.000\t0:00.500\tdecimal\tCue\n",
        None,
    ),
    "commented-header.txt": ("# start end label\n0.5 1 owl\n2 2.5 frog\n", None),
}


@pytest.fixture
def labels(tmp_path):
    def read(name, text, **columns):
        (tmp_path / name).write_text(text)
        return read_labels(tmp_path / name, columns)

    return read


@pytest.mark.parametrize("name", POND)
def test_each_tool_gives_the_same_regions_and_says_what_it_assumed(labels, name):
    text, note = POND[name]
    file = labels(name, text)
    band = {"low_hz": 0, "high_hz": 15_000} if name == "birdnet-combined.txt" else {}
    assert file.for_clip("pond.flac").regions == [replace(OWL, **band), replace(FROG, **band)]
    assert [note in each for each in file.notes] == ([True] if note else [])
    assert not {"Total", "Summe"} & set(file.recordings)


BANDS = {
    "audacity.txt": "0.5\t1\towl\n\\\t400.000000\t2500.000000\n2\t2.5\tfrog\n\\\t-1.000000\t-1.000000\n",
    "audacity-german.csv": "0,5;1;owl\n\\;400,000;2500\n;;\n2;2,5;frog\n",
    "audacity-typed.txt": "0.5 1 owl\n\\ 400 2500\n2 2.5 frog\n",
    "raven.txt": RAVEN + "Low Freq (Hz)\tHigh Freq (Hz)\tSpecies\n1\tWaveform 1\t1\t0.5\t1\t400\t2500\towl\n"
    "1\tSpectrogram 1\t1\t0.5\t1\t400\t2500\towl\n2\tWaveform 1\t1\t2\t2.5\t0\t0\tfrog\n",
    "kilohertz.csv": "start,end,label,Fmin (kHz),FmaxKHz\n0.5,1,owl,0.4,2.5\n2,2.5,frog,,\n",
    "thousands-german.csv": "start;end;low_hz;high_hz;label\n0,5;1;400;2.500;owl\n2;2,5;;;frog\n",
    "thousands.csv": 'start,end,low_f,high_f,label\n0.5,1,400,"2,500",owl\n2,2.5,NaN,NaN,frog\n',
}


@pytest.mark.parametrize("name", BANDS)
def test_a_band_is_kept_and_a_region_without_one_covers_every_frequency(labels, name):
    file = labels(name, BANDS[name])
    assert file.for_clip("a") == Truth([replace(OWL, low_hz=400, high_hz=2500), FROG], [])


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("start,end,label,Fmin,Fmax\n0.5,1,owl,38.2,61\n", "could be in Hz or in kHz"),
        ("start,end,label,low_hz,high_hz\n0.5,1,owl,900,400\n", "line 2 do not make a band"),
        ("start,end,label,low_hz,high_hz\n0.5,1,owl,deep,400\n", "line 2 do not make a band"),
        ("0.5\t1\towl\n\\\t400\t-1\n", "line 1 do not make a band"),
        ("start,end,label,Low Freq (Hz)\n0.5,1,owl,400\n", "needs a low and a high column"),
    ],
)
def test_a_band_that_is_in_doubt_is_left_out_with_a_note(labels, text, note):
    truth = labels("a.txt", text).for_clip("a")
    assert truth.regions == [OWL]
    assert [note in each for each in truth.notes] == [True]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_the_preview_offers_the_columns_of_a_table_that_only_a_pick_can_read(tmp_path, name):
    rows, book = [["Von", "Bis", "Unten", "Oben", "Art"], [0.5, 1, 400, 2500, "owl"]], openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    (tmp_path / "a.csv").write_text("\n".join(";".join(map(str, row)) for row in rows))
    unread = preview_labels([tmp_path / name], {})
    assert (unread.rows, unread.columns, len(unread.notes)) == ([], rows[0], 1)
    picks = parse_column_picks(["Start=Von", "end=2", "low=Unten", "high=oben"])
    preview = preview_labels([tmp_path / name], picks)
    assert preview.rows == [(name, replace(OWL, low_hz=400, high_hz=2500))]
    assert preview.roles == dict(zip(["start", "end", "low", "high", "label"], rows[0], strict=True))


def test_a_recording_in_which_birdnet_heard_nothing_is_empty(labels):
    assert labels("a.txt", POND["birdnet-combined.txt"][0]).for_clip("dry.wav").regions == []


@pytest.mark.parametrize("label", ["Tawny Owl", "Strix aluco", "Strix aluco, Tawny Owl"])
def test_either_of_birdnets_names_marks_its_class(label):
    owl = Region(0, 3, label)
    assert choose_labels(Truth([owl, FROG]), target="Strix aluco_Tawny Owl") == Truth([owl])


def test_a_label_keeps_its_spaces_and_a_spoken_total_is_a_word(labels):
    assert labels("a.txt", "0 2.6 dog bark\n").for_clip("a").regions == [Region(0, 2.6, "dog bark")]
    assert len(labels("a.txt", "0.2\t0.5\tthe\n0.5\t0.9\ttotal\n").for_clip("a").regions) == 2


def test_a_cell_over_two_lines_and_two_rows_of_totals_are_read(labels):
    assert labels("a.txt", '"night\ncalls"\t\t0.5\t1\t0.5\towl\n').for_clip("a").regions == [OWL]
    totals = labels("a.csv", POND["total.csv"][0] + "Average,1.25,1.75,\n")
    assert totals.recordings == {"pond": [OWL, FROG]}


def test_praats_exponents_are_read(labels):
    intervals = [(0, "6.25e-05", ""), ("6.25e-05", 1, "owl")]
    text = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = 0\nxmax = 1\ntiers? <exists>\n'
    text += 'size = 1\nitem []:\n item [1]:\n class = "IntervalTier"\n name = "calls"\n xmin = 0\n xmax = 1\n'
    text += " intervals: size = 2\n" + "".join(
        f' intervals [{at}]:\n xmin = {start}\n xmax = {end}\n text = "{label}"\n'
        for at, (start, end, label) in enumerate(intervals, 1)
    )
    assert labels("a.TextGrid", text).for_clip("a").regions == [Region(6.25e-05, 1, "owl")]


def test_any_column_can_be_picked_by_name_or_number(labels):
    text = "Von;Bis;Art;Wer\n0,5;1;owl;Ann\n2;2,5;frog;Bo\n"
    assert labels("a.csv", text, start="von", end="Bis", label="Art").for_clip("a").regions == [OWL, FROG]
    assert "If it is one of 'Art', 'Wer'" in labels("a.csv", text, start="Von", end="Bis").notes[0]
    numbers = labels("a.csv", "7,0.5,0.5,owl\n", start="2", duration="3", label="4")
    assert (numbers.for_clip("a").regions, numbers.roles["label"]) == ([OWL], "column 4")
    assert labels("a.txt", "0.5\t1\towl\n", start="1").for_clip("a").regions == [OWL]
    with pytest.raises(EarmarkError, match=r"has no column 'Kind'\. It has 'Von'"):
        labels("a.csv", text, start="Von", end="Bis", label="Kind")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5\t1\t0.9\towl\n", "unclear which are the times"),
        ("8000 16000 owl\n", "milliseconds or samples"),
        ("Name\tStart\tDuration\tTime Format\nowl\t24000\t24000\t48000 Hz\n", "time format .* '48000 Hz'"),
        ("start_frames,end_frames\n15,30\n", "times in frames"),
        ("file,start,end\n,0,1\npond.wav,1,2\n", "Line 2 .* names no recording"),
        (RAVEN + "File Offset (s)\n1\tS\t1\t2.5\t3\t1.5\n", "add Begin File"),
    ],
)
def test_what_could_be_read_two_ways_is_refused(labels, text, message):
    with pytest.raises(EarmarkError, match=message):
        labels("a.txt", text)


def test_minutes_are_converted_but_t_min_is_a_name(labels):
    assert labels("a.csv", "Start (min),End (min)\n0.5,1\n").for_clip("a") == Truth([Region(30, 60)], [])
    assert labels("a.csv", "t_min,t_max\n0.5,1\n").for_clip("a") == Truth([Region(0.5, 1)], [])


@pytest.mark.parametrize(
    ("text", "end"),
    [
        ("start\tend\ttext\n0\t4000\tHello.\n4000\t9500\tGoodbye.\n", 4),
        ("start,end\n900,903\n903,906\n", 903),
        ("start_s,end_s\n500,1000\n", 1000),
    ],
)
def test_whole_numbers_are_seconds_unless_whisper_wrote_them(labels, text, end):
    assert labels("a.txt", text).recordings[""][0].end == end


def test_a_column_of_numbers_is_offered_as_the_label_and_can_be_picked_as_the_file(labels):
    text = "id,start,end,class_id\n1,0.5,1,7\n2,2,2.5,3\n"
    assert "If it is 'class_id'" in labels("a.csv", text).notes[-1]
    picked = labels("a.csv", text, file="id", label="class_id")
    assert picked.for_clip("2.wav") == Truth([Region(2, 2.5, "3")], [])


def test_namesakes_in_different_folders_keep_their_own_rows(labels, tmp_path):
    file = labels("a.csv", "file,start,end,label\n/rec/may/1.wav,0.5,1,owl\n/rec/june/1.wav,2,2.5,frog\n")
    clips = [tmp_path / "may" / "1.wav", tmp_path / "june" / "1.wav"]
    assert read_label_set(clips, [tmp_path / "a.csv"]).regions == {clips[0]: [OWL], clips[1]: [FROG]}
    with pytest.raises(EarmarkError, match="several recordings that could be"):
        file.for_clip("1.wav")


def test_two_files_for_one_clip_and_files_passed_over_are_told(labels, tmp_path):
    labels("pond.txt", "0.5\t1\towl\n")
    labels("all.csv", "file,start,end,label\npond,2,2.5,frog\n")
    (tmp_path / "pond.aup3").touch()
    passed_over, twice = read_label_set([tmp_path / "pond.wav"], [tmp_path]).notes
    assert "'pond.aup3'" in passed_over and "all.csv and pond.txt" in twice


def test_many_files_of_a_kind_give_one_note(labels, tmp_path):
    for name in "ab":
        labels(f"{name}.csv", "start,end,label,confidence\n0.5,1,owl,0.9\n")
    (note,) = read_label_set([tmp_path / "a.wav", tmp_path / "b.wav"], [tmp_path]).notes
    assert note.startswith("a.csv, b.csv: it has 'confidence'")


def test_a_workbook_is_read_like_any_table(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Pond survey"], [], ["Label", "Start", "End"], ["owl", 0.5, 1], ["frog", 2, 2.5]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_labels(tmp_path / "a.xlsx").for_clip("a").regions == [OWL, FROG]
