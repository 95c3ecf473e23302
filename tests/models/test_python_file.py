import json

import numpy as np
import pytest

from core.api import Clip, EarmarkError, explain
from core.models.python_file import load_python_model
from core.models.recognizer import load_recognizer


def answer_of(source):
    return load_python_model(source, lambda model: model())[0]


@pytest.mark.parametrize("neighbour", ["namesake.py", "namesake/__init__.py"])
def test_each_model_imports_its_own_neighbour(tmp_path, neighbour):
    for name in "ab":
        (tmp_path / name / neighbour).parent.mkdir(parents=True)
        (tmp_path / name / neighbour).write_text(f"NAME = {name!r}")
        (tmp_path / name / "net.py").write_text("import namesake\ndef model():\n    return namesake.NAME")
    assert [answer_of(f"{tmp_path / name}/net.py:model") for name in "aba"] == ["a", "b", "a"]


def test_a_neighbour_does_not_replace_an_installed_module(tmp_path):
    (tmp_path / "json.py").write_text("")
    (tmp_path / "net.py").write_text("import json\ndef model():\n    return json")
    assert answer_of(f"{tmp_path}/net.py:model") is json


def test_a_model_that_exits_is_an_error_and_not_the_end_of_the_command(tmp_path):
    (tmp_path / "net.py").write_text("import sys\ndef model(waveforms):\n    sys.exit(0)")
    source = f"{tmp_path}/net.py:model"
    with pytest.raises(EarmarkError, match=r"called sys.exit\(0\)"):
        explain(Clip(np.zeros(16_000), 16_000), source)
    with pytest.raises(EarmarkError, match=r"called sys.exit\(0\)"):
        load_recognizer(source)(Clip(np.zeros(1600), 16_000))
