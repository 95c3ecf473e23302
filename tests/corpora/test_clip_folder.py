import json

import pytest

from core.corpora.clip_reader import read_clips
from core.corpora.clip_set import ClipSource
from core.corpora.recordings import read_recordings
from core.errors import EarmarkError

CLEAN = "file,label,speaker\none.wav,dog,007\ntwo.wav,cat,NA\n"


def read(folder, names, table=None, table_name="metadata.csv", **options):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    if table:
        (folder / table_name).parent.mkdir(exist_ok=True)
        (folder / table_name).write_bytes(table if isinstance(table, bytes) else table.encode())
    return read_clips(ClipSource(str(folder), **options), "needed")


@pytest.mark.parametrize(
    "table",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "Field recordings, May\n\nFile Name,Class,Speaker ID\n,,\n ONE.WAV , dog ,007\ntwo,cat,NA\n\n",
        "path,category,actor\nC:\\data\\audio\\one.flac,dog,007\n./audio/two.wav,cat,NA\n",
        "Aufnahme,label,speaker\none.wav,dog,007\ntwo.wav,cat,NA\ntwo.wav,Cat,NA\n",
        "id,clip_name,label,speaker\n1,one.wav,dog,007\n2,two.wav,cat,NA\n",
    ],
)
def test_a_table_as_people_save_it(tmp_path, table):
    folder = read(tmp_path, ["audio/one.wav", "audio/two.wav"], table)
    rows = [(each.name, each.label, each.speaker) for each in folder.clips]
    assert (rows, folder.skipped) == ([("audio/one.wav", "dog", "007"), ("audio/two.wav", "cat", "NA")], {})


def test_subfolders_are_classes_and_loose_clips_are_listed(tmp_path):
    folder = read(tmp_path, ["data/dog/a/1.wav", "data/cat/1.wav", "data/loose.wav", "data/cat/._1.wav"])
    assert {each.name: each.label for each in folder.clips} == {
        "data/dog/a/1.wav": "dog",
        "data/cat/1.wav": "cat",
    }
    assert folder.skipped == {"data/loose.wav": "It has no label."}


def test_a_table_without_labels_adds_to_the_subfolders(tmp_path):
    folder = read(
        tmp_path, ["dog/1.wav", "cat/1.wav", "cat/2.wav"], "file,device\ndog/1.wav,iPhone\ncat/1.wav,iphone\n"
    )
    assert [(each.label, each.metadata.get("device")) for each in folder.clips] == [
        ("cat", "iPhone"),
        ("cat", None),
        ("dog", "iPhone"),
    ]


def test_rows_and_files_that_do_not_match_are_listed(tmp_path):
    table = "file,label\n1.wav,dog\n2.wav,cat\ngone.wav,cat\n3.wav,\n"
    folder = read(tmp_path, ["a/1.wav", "b/1.wav", "a/2.wav", "a/3.wav"], table)
    assert [each.name for each in folder.clips] == ["a/2.wav"]
    assert folder.skipped["1.wav"] == "It could be a/1.wav, b/1.wav."
    assert folder.skipped["gone.wav"] == "It is not in the folder."
    assert folder.skipped["a/3.wav"] == "It has no label."
    assert folder.skipped["b/1.wav"] == "metadata.csv has no row for it."


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (None, {}, "have no labels"),
        ("file,kind\none.wav,dog\n", {}, "no column for the class"),
        (CLEAN, {"label_column": "kind"}, "no column 'kind'"),
        (CLEAN + "one.wav,cat,1\n", {}, "one.wav is listed as .dog. and again as .cat."),
        ("file,label\nx.wav,dog\n", {}, "names none of the folder's clips"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, table, options, message):
    with pytest.raises(EarmarkError, match=message):
        read(tmp_path, ["one.wav", "two.wav"], table, **options)


def test_esc50_is_read_as_it_comes(corpora):
    folder = read_clips(ClipSource(str(corpora / "esc50")), "needed")
    assert len(folder.clips) == 400
    assert (folder.clips[0].label, folder.clips[0].metadata["fold"]) == ("dog", "1")


def described(folder):
    return [(each.label, each.metadata.get("split")) for each in folder.clips]


def test_splits_are_a_column_and_no_class(tmp_path):
    folder = read(
        tmp_path, [f"{split}/{bird}/1.wav" for split in ("Test", "train") for bird in ("frog", "owl")]
    )
    assert described(folder) == [("frog", "Test"), ("owl", "Test"), ("frog", "train"), ("owl", "train")]


def test_a_class_may_still_be_called_train(tmp_path):
    assert described(read(tmp_path, ["bus/1.wav", "train/1.wav"])) == [("bus", None), ("train", None)]


def test_each_split_may_have_its_own_table(tmp_path):
    read(tmp_path, ["test/1.wav"], "file_name,label\n1.wav,frog\n", "test/metadata.csv")
    folder = read(
        tmp_path, ["train/1.wav", "dev/1.wav"], "file_name,label\n1.wav,owl\n", "train/metadata.csv"
    )
    assert described(folder) == [("frog", "test"), ("owl", "train")]
    assert (folder.skipped, folder.notes) == ({"dev/1.wav": "Its folder has no metadata table."}, [])


@pytest.mark.parametrize("cell", ['"owl,Animal"', "owl; Animal", "\"['owl', 'Animal']\""])
def test_a_cell_may_list_several_labels(tmp_path, cell):
    folder = read(tmp_path, ["1.wav", "2.wav"], f'fname,labels\n1,{cell}\n2,"Chirp, tweet"\n')
    assert [(each.label, each.also) for each in folder.clips] == [("owl", ("Animal",)), ("Chirp, tweet", ())]
    assert "several labels for some clips" in folder.notes[0]


@pytest.mark.parametrize(
    ("name", "spoof", "real"),
    [
        ("protocol.txt", "- A10 spoof", "- - bonafide"),
        ("LA_cm_protocols/eval.trl.txt", "- A10 spoof", "- - bonafide"),
        (
            "trial_metadata.txt",
            "alaw ita_tx A10 spoof notrim eval",
            "none loc_tx bonafide bonafide notrim eval",
        ),
    ],
)
def test_asvspoofs_protocols_have_no_header(tmp_path, name, spoof, real):
    folder = read(tmp_path, ["flac/E_1.flac", "flac/E_2.flac"], f"LA_1 E_1 {spoof}\nLA_2 E_2 {real}\n", name)
    assert [(each.label, each.speaker) for each in folder.clips] == [("spoof", "LA_1"), ("bonafide", "LA_2")]
    assert folder.clips[0].metadata["attack"] == "A10"


def test_the_real_protocol_labels_every_clip(corpora):
    labels = [each.label for each in read_clips(ClipSource(str(corpora / "asvspoof")), "needed").clips]
    assert (labels.count("bonafide"), labels.count("spoof")) == (5, 9)


def test_no_file_is_passed_over_uncounted(tmp_path):
    folder = read(tmp_path, ["dog/1.wav", "cat/1.aif", "cat/2.mid", "cat/.DS_Store", "notes.md"])
    assert [each.name for each in folder.clips] == ["cat/1.aif", "dog/1.wav"]
    assert list(read_recordings(tmp_path).notes) == folder.notes
    assert folder.notes == [
        "Passed over 2 files that are not audio in a format that Earmark reads: cat/2.mid, notes.md."
    ]


def test_hidden_folders_hold_no_clips_and_linked_folders_do(tmp_path):
    read(tmp_path / "elsewhere", ["frog/1.wav"])
    read(tmp_path / "clips", ["owl/1.wav", "owl/.ipynb_checkpoints/1-checkpoint.wav", ".Trash/2.wav"])
    for link, target in (("frog", "elsewhere/frog"), ("owl/loop", "clips"), ("alias", "clips/owl")):
        (tmp_path / "clips" / link).symlink_to(tmp_path / target)
    folder = read(tmp_path / "clips", [])
    assert [(each.name, each.label) for each in folder.clips] == [
        ("frog/1.wav", "frog"),
        ("owl/1.wav", "owl"),
    ]
    assert read_recordings(tmp_path / "clips").values("speaker") == ["frog", "owl"]


def test_splits_and_classes_may_be_spelled_in_several_ways(tmp_path):
    folder = read(tmp_path, ["test_set/owl/1.wav", "train_set/Owl/1.wav", "train_set/frog/1.wav"])
    assert described(folder) == [("owl", "test_set"), ("owl", "train_set"), ("frog", "train_set")]
    assert folder.notes == []


BY_CLASS = ["frog/2.wav", "owl/1.wav", "owl/3.wav"]


@pytest.mark.parametrize(
    ("names", "table", "note"),
    [
        (["a/owl/1.wav", "a/frog/1.wav", "b/owl/1.wav"], None, "not those within them (frog, owl)"),
        (["owl/may/1.wav", "frog/june/1.wav"], None, None),
        (BY_CLASS, "file,call\n1,hoot\n2,croak\n", "the subfolders as the classes. If they are in 'call'"),
        (BY_CLASS, "file,label,emotion\n1,owl,sad\n2,frog,sad\n3,owl,glad\n", "If they are in 'emotion'"),
        (BY_CLASS, "file,category,target\n1,owl,0\n2,frog,1\n3,owl,0\n", None),
        (BY_CLASS, "file,label\n1,owl\n2,frog\n3,frog\n", "disagree on the class of owl/3.wav"),
    ],
)
def test_a_note_says_where_the_classes_came_from_if_that_is_in_doubt(tmp_path, names, table, note):
    assert [note in each for each in read(tmp_path, names, table).notes] == ([True] if note else [])


def test_a_list_may_hold_one_label_or_numbers(tmp_path):
    table = '{"file": "1.wav", "label": ["owl"]}\n{"file": "2.wav", "label": ["frog"]}\n'
    folder = read(tmp_path / "a", ["1.wav", "2.wav"], table, "metadata.jsonl")
    assert ([each.label for each in folder.clips], folder.notes) == (["owl", "frog"], [])
    folder = read(tmp_path / "b", ["1.wav", "2.wav"], 'file,label\n1,"[0, 2]"\n2,[1]\n')
    assert [(each.label, each.also) for each in folder.clips] == [("0", ("2",)), ("1", ())]


def test_a_number_after_a_dot_is_part_of_a_name(tmp_path):
    folder = read(tmp_path, ["take.wav", "take.1.wav"], "file,label\ntake.1,owl\ntake.2,frog\n")
    assert [each.name for each in folder.clips] == ["take.1.wav"]
    assert folder.skipped["take.2"] == "It is not in the folder."


def test_a_row_for_a_namesake_in_another_folder_labels_no_clip(tmp_path):
    folder = read(tmp_path, BY_CLASS, "file,label\ndog/1.wav,dog\nfrog/2.wav,frog\n")
    assert [each.name for each in folder.clips] == ["frog/2.wav"]
    assert folder.skipped["dog/1.wav"] == "It is not in the folder."


def studio_task(name, label):
    chosen = {"from_name": "kind", "type": "choices", "value": {"choices": [label]}}
    return {"data": {"audio": f"/data/upload/3/0a2b3c4d-{name}"}, "annotations": [{"result": [chosen]}]}


@pytest.mark.parametrize(
    ("name", "table"),
    [
        (
            "project-3.csv",
            "id,audio,label\n1,/data/upload/3/0a2b3c4d-a.wav,owl\n2,/data/upload/3/1a2b3c4d-b_c.wav,frog",
        ),
        ("project-3.json", json.dumps([studio_task("a.wav", "owl"), studio_task("b_c.wav", "frog")])),
        ("labels.csv", "file,owl,frog\na.wav,1,0\nb c.wav,0,1\n"),
        ("labels.csv", "file;owl;frog\na.wav;TRUE;\nb c.wav;;TRUE\n"),
    ],
)
def test_label_studios_exports_and_a_column_for_each_class(tmp_path, name, table):
    folder = read(tmp_path, ["a.wav", "b c.wav"], table, name)
    assert [each.label for each in folder.clips] == ["owl", "frog"]


@pytest.mark.parametrize("table", ["file,owl\n1,1\n2,0\n", "file,labels\n1,['owl']\n2,[]\n"])
def test_a_row_with_no_class_is_a_negative(tmp_path, table):
    assert [each.label for each in read(tmp_path, ["1.wav", "2.wav"], table).clips] == ["owl", "(none)"]


def test_tables_named_for_splits_are_splits(tmp_path):
    read(tmp_path, ["1.wav", "2.wav"], "file,label\n1.wav,owl\n", "train.csv")
    (tmp_path / "classes.csv").write_text("number,name\n7,owl\n8,frog\n")
    folder = read(tmp_path, [], "file,label\n2.wav,frog\n", "test_labels.csv")
    assert (described(folder), folder.skipped) == ([("owl", "train"), ("frog", "test")], {})


def test_a_folder_may_be_named_for_several_species_as_in_birdnet(tmp_path):
    folder = read(tmp_path, ["Pica pica_Magpie, Strix aluco_Owl/1.wav", "Chirp, tweet/1.wav"])
    assert [(each.label, each.also) for each in folder.clips] == [
        ("Chirp, tweet", ()),
        ("Pica pica_Magpie", ("Strix aluco_Owl",)),
    ]
