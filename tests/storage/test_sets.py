import io
import json
import stat
import zipfile

import pytest

from core.errors import EarmarkError
from core.recognition.sources import Source
from core.storage import sets
from core.storage.choices import stored_choices
from core.storage.files import digest_of, visible_files
from core.storage.sets import store_set, stored_sets
from core.storage.uploads import store_upload
from core.storage.workspace import owner_folder


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def stored(uploads, owner="local"):
    return store_set(owner, [store_upload(owner, "audio", name, data) for name, data in uploads.items()])


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in visible_files(folder)}


def test_an_archive_gives_its_folder_however_it_was_made(home):
    link = zipfile.ZipInfo("owls/link.wav")
    link.external_attr = stat.S_IFLNK << 16
    plain = zipped({"Käuze/a.wav": "1", "b.wav": "2"})
    wrapped = {"owls/": "", "owls/KXXuze/a.wav": "1", "owls/b.wav": "2", "__MACOSX/owls/._b.wav": ""}
    macos = zipped(wrapped | {"owls/.DS_Store": "", link: "b.wav"}).replace(b"KXX", "Kä".encode())
    windows = zipped({"owls\\KXuze\\a.wav": "1", "owls\\b.wav": "2"}).replace(b"KX", "Kä".encode("cp437"))
    for data in (plain, macos, windows):
        folder = stored({"owls.zip": data})
        assert contents(folder) == {"Käuze/a.wav": "1", "b.wav": "2"}
    assert list(stored_sets("local").values()) == ["owls"] * 3
    assert stored({"owls.zip": windows}) == folder and len(stored_sets("local")) == 3


def test_files_lie_side_by_side_and_each_of_several_archives_is_a_subfolder(home):
    folder = stored({"dog.zip": zipped({"a.wav": "1"}), "cat.zip": zipped({"x/a.wav": "2"}), "b.csv": b"3"})
    assert contents(folder) == {"dog/a.wav": "1", "cat/a.wav": "2", "b.csv": "3"}
    assert stored_sets("local") == {folder: "dog and 2 more"} and stored_sets("another") == {}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({"a.wav": "", "../b.wav": ""}), "outside its archive"),
        (zipped({"/b.wav": ""}), "outside its archive"),
        (zipped({"a.wav": "", "A.wav": ""}), "Two files are named a.wav"),
        (zipped({"a.wav": "0" * 1001}), "over the limit"),
        (zipped(dict.fromkeys("abcd", "")), "over the limit"),
        (zipped({"a.wav": "sound"}, zipfile.ZIP_STORED).replace(b"sound", b"noise"), "cannot be unpacked"),
        (b"no archive", "cannot be unpacked"),
    ],
    ids=range(7),
)
def test_a_bad_archive_is_refused_and_leaves_nothing(home, monkeypatch, data, cause):
    monkeypatch.setattr(sets, "MOST_BYTES", 1000)
    monkeypatch.setattr(sets, "MOST_FILES", 3)
    with pytest.raises(EarmarkError, match=cause):
        stored({"owls.zip": data})
    assert [path.name for path in home.rglob("*") if path.is_file()] == ["owls.zip"]


def test_a_visitor_s_table_reaches_the_files_of_its_own_set_only(home, tmp_path):
    table = f"id,text,audio\n1,one,a.wav\n2,two,../../../b.wav\n3,three,{tmp_path}/c.wav\n"
    folder = stored({"takes.zip": zipped({"a.wav": "", "takes.csv": table})}, "visitor")
    rows = Source(str(folder / "takes.csv")).read_recordings().rows
    assert rows["audio"].tolist() == [str(folder / "a.wav"), "", ""]


def test_what_was_typed_on_each_page_is_offered_on_every_page(home, tmp_path):
    model, folder = digest_of("org/birds"), digest_of(str(tmp_path))
    old = {"scan.another": "org/birds", f"scan.{model}.labels": "owl, wren", "audit.folder": f'"{tmp_path}"'}
    old |= {f"audit.{folder}.names": "{label}_*", "repair_recognizer": "org/ear", "hans.level": 3}
    owner_folder().mkdir(parents=True)
    document = {"format": "earmark.choices", "version": 1, "choices": old}
    (owner_folder() / "choices.json").write_text(json.dumps(document))
    now = {"models.added": ["org/birds"], "sets.folders": [str(tmp_path)], "recognizer": "org/ear"}
    now |= {f"model.{model}.labels": "owl, wren", f"set.{folder}.names": "{label}_*"}
    assert stored_choices("local").items() >= (old | now).items()
