"""`earmark benchmark FOLDER`, on labels as people keep them."""

import pytest

QUICK = ["--queries", 60, "--method", "lr", "--fill", "zeros", "--json"]
SPANS = {"a": (0.2, 0.6), "b": (0.9, 1.3), "c": (0.5, 0.9)}
TEXTGRID = """File type = "ooTextFile"
Object class = "TextGrid"

0
2
<exists>
1
"IntervalTier"
"events"
0
2
1
{start}
{end}
"beep"
"""
RAVEN_HEADER = "Selection\tBegin Time (s)\tEnd Time (s)\tAnnotation\n"
TABLES = {
    "dcase.tsv": ("filename\tonset\toffset\tevent_label\n", "audio/{name}.wav\t{start}\t{end}\tbeep\n"),
    "audioset.tsv": (
        "segment_id\tstart_time_seconds\tend_time_seconds\tlabel\n",
        "{name}\t{start}\t{end}\tbeep\n",
    ),
    "turns.rttm": ("", "SPEAKER {name} 1 {start} 0.4 <NA> <NA> beep <NA> <NA>\n"),
    "words.ctm": ("", "{name} 1 {start} 0.4 BEEP\n"),
    "excel.csv": (
        "\ufeffMy labels;;;\r\n;;;\r\nFile;Start (s);End (s);Label\r\n",
        "{name}.WAV;{start};{end}; Beep\r\n\r\n",
    ),
}
ONE_A_CLIP = {
    "{name}.txt": "{start}\t{end}\tbeep\n",
    "{name}.wav.txt": "{start}\t{end}\tbeep\n\\\t900\t1100\n",
    "{name}.TextGrid": TEXTGRID,
    "{name}.Table.1.selections.txt": RAVEN_HEADER + "1\t{start}\t{end}\tbeep\n",
}


def run(earmark, beeps, *more, truth=None):
    return earmark(
        "benchmark", beeps.folder, "--truth", truth or beeps.labels, "--model", beeps.model, *QUICK, *more
    )


def assert_clean(result):
    first = result.json()["results"][0]
    assert (first["method"], first["auc"], first["clips"], result.json()["warnings"]) == ("lr", 1, 3, [])


def reasons(result):
    return {row["name"]: row["reason"] for row in result.json()["skipped"]}


def test_the_answer_is_printed_in_four_lines(earmark, beeps):
    options = ["--truth", beeps.labels, "--model", beeps.model, *(each for each in QUICK if each != "--json")]
    about, _, scores, _ = earmark("benchmark", beeps.folder, *options).out.splitlines()
    assert "on 3 clips" in about and " 1.00; " in scores


@pytest.mark.parametrize("name", TABLES)
def test_one_table_for_all_clips(earmark, beeps, tmp_path, name):
    header, row = TABLES[name]
    rows = (row.format(name=clip, start=start, end=end) for clip, (start, end) in SPANS.items())
    (tmp_path / name).write_bytes((header + "".join(rows)).encode())
    assert_clean(run(earmark, beeps, truth=tmp_path / name))


@pytest.mark.parametrize("pattern", ONE_A_CLIP)
def test_a_label_file_beside_each_clip(earmark, beeps, pattern):
    for name, (start, end) in SPANS.items():
        (beeps.folder / pattern.format(name=name)).write_text(
            ONE_A_CLIP[pattern].format(start=start, end=end)
        )
    assert_clean(run(earmark, beeps, truth=beeps.folder))


def test_every_clip_left_out_has_its_reason(earmark, beeps):
    for name in ("late", "whole", "brief", "empty", "unnamed", "x/twin", "y/twin"):
        beeps.write(beeps.folder / f"{name}.wav", 0.2, 0.6)
    beeps.write(beeps.folder / "quiet.wav", 0, 0)
    beeps.write(beeps.folder / "long.wav", 0.2, 0.6, seconds=4)
    (beeps.folder / "broken.wav").write_text("not sound")
    rows = "late,200,600 whole,0,2 brief,0.22,0.27 quiet,0.2,0.6 long,0.2,0.6"
    rows += " broken,0,1 twin,0.2,0.6 gone,0,1 a,1.9,7"
    beeps.labels.write_text(
        beeps.labels.read_text() + "".join(f"{row},beep\n" for row in rows.split()) + "empty,,,\n"
    )
    result = run(earmark, beeps, "--longest", 3)
    assert reasons(result) == {
        "late.wav": "labels beyond the clip's end",
        "whole.wav": "no segment outside the event",
        "brief.wav": "no whole segment inside the event",
        "empty.wav": "does not hold the event",
        "unnamed.wav": "not named in the labels",
        "quiet.wav": "misclassified",
        "long.wav": "longer than 3 s",
        "broken.wav": "cannot be used",
        "x/twin.wav": "shares its name with another clip",
        "y/twin.wav": "shares its name with another clip",
    }
    assert result.json()["results"][0]["clips"] == 3
    assert "No clip matches these names in the labels: 'gone'" in result.err
    assert "beyond the end of the audio explained in 'a.wav'" in result.err
    assert "broken.wav cannot be read as audio" in result.err


def test_reversed_times_name_their_line(earmark, beeps):
    beeps.labels.write_text(beeps.labels.read_text() + "a.wav,1.5,1.2,beep\n")
    result = run(earmark, beeps)
    assert result.code == 2 and "Line 5 of labels.csv: A region ends at 1.2 s, before it starts" in result.err


def test_one_bad_file_in_a_folder_of_labels_costs_only_its_clip(earmark, beeps):
    for name, (start, end) in (SPANS | {"c": (0.9, 0.5)}).items():
        (beeps.folder / f"{name}.txt").write_text(f"{start}\t{end}\tbeep\n")
    result = run(earmark, beeps, truth=beeps.folder)
    assert result.json()["results"][0]["clips"] == 2 and "Left out c.txt. Line 1" in result.err


def test_labels_unlike_the_classes_need_a_target_to_leave_out_wrong_answers(earmark, beeps):
    beeps.write(beeps.folder / "quiet.wav", 0, 0)
    beeps.labels.write_text(
        (beeps.labels.read_text() + "quiet,0.2,0.6,beep\na,1.6,2,hum\n").replace("beep", "tone")
    )
    loose = run(earmark, beeps)
    assert loose.json()["results"][0]["clips"] == 4
    assert "every label count" in loose.err and "right or wrong" in loose.err
    strict = run(earmark, beeps, "--target", "BEEP", "--truth-label", "Tone")
    assert (strict.json()["results"][0]["auc"], reasons(strict)) == (1, {"quiet.wav": "misclassified"})


def test_labels_that_are_no_class_do_not_count_beside_those_that_are(earmark, beeps):
    beeps.labels.write_text(beeps.labels.read_text() + "a,1.6,2,hum\n")
    assert_clean(run(earmark, beeps))


def test_one_clip_has_no_interval_and_auto_keeps_its_name(earmark, beeps):
    rows = run(earmark, beeps, "--clips", 1, "--method", "auto").json()["results"]
    assert [(row["method"], row["low"], row["clips"]) for row in rows] == [
        (method, None, 1) for method in ("lr", "auto", "loudness", "random")
    ]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--method", "best"], "method must be"),
        (["--clips", 0], "clips must be 1 or more"),
        (["--target", "cat"], "no label 'cat'"),
        (["--truth-label", "cat"], "No region is labelled 'cat'"),
        (["--longest", 1], "No clip can be scored. Skipped 3: longer than 1 s"),
        (["--segment-seconds", 0.01], "needs more queries than the clip's 200 segments"),
    ],
)
def test_mistakes_name_their_cause(earmark, beeps, more, message):
    result = run(earmark, beeps, *more)
    assert result.code == 2 and message in result.err


def test_a_folder_needs_labels_and_a_name_must_be_a_task(earmark, beeps):
    assert "--truth" in earmark("benchmark", beeps.folder).err
    assert "neither a folder nor a task" in earmark("benchmark", "cats").err


def test_columns_can_be_picked_and_an_idle_option_is_named(earmark, beeps):
    beeps.labels.write_text(
        beeps.labels.read_text().replace("filename,onset,offset,event_label", "Datei,von,bis,Art")
    )
    assert_clean(run(earmark, beeps, "--column", "start=von", "--column", "end=bis", "--column", "label=Art"))
    idle = run(earmark, beeps, "--column", "start=von", "--column", "end=bis", "--word", "hum").json()[
        "warnings"
    ]
    assert idle == ["labels.csv: took 'Art' as the label.", "--word has no effect on this run."]


def test_a_file_among_the_clips_that_is_no_audio_is_counted(earmark, beeps):
    (beeps.folder / "d.mid").touch()
    assert (
        "Passed over 1 file that is not audio in a format that Earmark reads: d.mid"
        in run(earmark, beeps).err
    )
