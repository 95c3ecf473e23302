import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from core.errors import EarmarkError, disk_full_in
from core.storage import files
from core.storage.choices import change_choice, stored_choices


def refusing(monkeypatch, method, times):
    """As Windows does while another process has the file open."""
    real, left = getattr(Path, method), [times]

    def stand_in(*arguments):
        left[0] -= 1
        if left[0] >= 0:
            raise PermissionError(13, "Access is denied")
        return real(*arguments)

    monkeypatch.setattr(Path, method, stand_in)
    monkeypatch.setattr(files.time, "sleep", lambda _: None)


def test_a_file_in_use_is_replaced_and_read_once_it_is_free(tmp_path, monkeypatch):
    refusing(monkeypatch, "replace", 4)
    refusing(monkeypatch, "read_bytes", 4)
    files.write_atomic(tmp_path / "status.json", b"new")
    assert files.read_bytes(tmp_path / "status.json") == b"new"


def test_a_file_that_stays_in_use_is_named_and_left_whole(tmp_path, monkeypatch):
    (tmp_path / "status.json").write_bytes(b"old")
    refusing(monkeypatch, "replace", 1000)
    with pytest.raises(EarmarkError, match="Access is denied"):
        files.write_atomic(tmp_path / "status.json", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_choices_made_at_once_are_all_stored():
    def choose(number):
        change_choice("local", f"own {number}", lambda _: number)
        change_choice("local", "list", lambda stored: [*stored, number], [])

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(choose, range(24)))
    choices = stored_choices("local")
    assert sorted(choices.pop("list")) == sorted(choices.values()) == list(range(24))


@pytest.mark.parametrize(
    "data", ['{"format": "earmark.cho', json.dumps({"format": "earmark.choices", "version": 9})]
)
def test_choices_that_cannot_be_read_are_set_aside_and_not_overwritten(home, data):
    (folder := home / "owners" / "local").mkdir(parents=True)
    (folder / "choices.json").write_text(data)
    change_choice("local", "key", lambda _: 1)
    assert stored_choices("local") == {"key": 1}
    assert [path.read_text() for path in folder.glob("choices.unreadable-*")] == [data]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs Linux's device that is always full")
def test_a_full_disk_is_recognized_through_other_errors():
    with pytest.raises(OSError) as written:
        Path("/dev/full").write_bytes(b"data")
    reworded = EarmarkError("Cannot download the model.")
    reworded.__cause__ = written.value
    from_rust = RuntimeError("Error while serializing: I/O error: No space left on device (os error 28)")
    assert all("The disk is full" in disk_full_in(error) for error in (reworded, from_rust))
    assert disk_full_in(FileNotFoundError(2, "No such file")) is None


def test_a_subfolder_that_cannot_be_read_is_named_unless_it_is_the_drives_own(tmp_path, monkeypatch):
    def scandir(path, real=os.scandir):
        if os.fspath(path).endswith(("owls", "lost+found")):  # a mode would not stop root, nor Windows
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    (tmp_path / "lost+found").mkdir()
    (tmp_path / "a.wav").touch()
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        assert files.visible_files(tmp_path) == [tmp_path / "a.wav"]
        (tmp_path / "owls").mkdir()
        with pytest.raises(EarmarkError, match=r"Cannot read .*owls: Permission denied"):
            files.visible_files(tmp_path)
