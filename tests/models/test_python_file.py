import json

import pytest

from core.models.python_file import load_python_object


@pytest.mark.parametrize("neighbour", ["namesake.py", "namesake/__init__.py"])
def test_each_model_imports_its_own_neighbour(tmp_path, neighbour):
    for name in "ab":
        (tmp_path / name / neighbour).parent.mkdir(parents=True)
        (tmp_path / name / neighbour).write_text(f"NAME = {name!r}")
        (tmp_path / name / "net.py").write_text("import namesake\ndef model():\n    return namesake.NAME")
    models = [load_python_object(f"{tmp_path / name}/net.py:model") for name in "aba"]
    assert [model() for model in models] == ["a", "b", "a"]


def test_a_neighbour_does_not_replace_an_installed_module(tmp_path):
    (tmp_path / "json.py").write_text("")
    (tmp_path / "net.py").write_text("import json\ndef model():\n    return json")
    assert load_python_object(f"{tmp_path}/net.py:model")() is json
