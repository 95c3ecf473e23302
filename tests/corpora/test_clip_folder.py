import pytest

from core.corpora.clip_folder import FolderSource, read_clip_folder
from core.errors import EarmarkError

CLEAN = "file,label,speaker\none.wav,dog,007\ntwo.wav,cat,NA\n"


def read(folder, names, table=None, table_name="metadata.csv", **options):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    if table:
        (folder / table_name).parent.mkdir(exist_ok=True)
        (folder / table_name).write_bytes(table if isinstance(table, bytes) else table.encode())
    return read_clip_folder(FolderSource(str(folder), **options))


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
        (CLEAN + "one.wav,cat,1\n", {}, "Line 4 .* a second label"),
        ("file,label\nx.wav,dog\n", {}, "names none of the folder's clips"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, table, options, message):
    with pytest.raises(EarmarkError, match=message):
        read(tmp_path, ["one.wav", "two.wav"], table, **options)


def test_esc50_is_read_as_it_comes(corpora):
    folder = read_clip_folder(FolderSource(str(corpora / "esc50")))
    assert len(folder.clips) == 400
    assert (folder.clips[0].label, folder.clips[0].metadata["fold"]) == ("dog", "1")
