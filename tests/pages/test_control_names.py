import ast
import re
from pathlib import Path

import pytest

from core.jobs.launch import Launch
from core.storage.uploads import store_upload
from pages.widgets.control_names import AT_START, CONTROLS, naming_controls
from pages.widgets.messages import without_places

ROOT = Path(__file__).parents[2]
# In messages that no page can cause, or in whole commands that a page offers to copy.
ONLY_IN_COMMANDS = {
    *("--budget", "--edit", "--json", "--model", "--no-refits", "--normalizer", "--out", "--overwrite"),
    *("--recognizer", "--scheduler", "--threshold", "--truth", "--truth-label", "--word"),
}


def strings(path):
    """Every string in a module but its docstrings."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return [node.value for node in constants if isinstance(node.value, str)]


@pytest.mark.parametrize(
    ("message", "on_a_page"),
    [
        ("Say so (--probabilities or --logits).", "Say so (“Outputs”). Look under “How to read this model”."),
        ("Use --activation sigmoid.", "Use “Activation: sigmoid”. Look under “How to read this model”."),
        ("Match them (--map FOLDER_CLASS=MODEL_CLASS).", "Match them (“Match the classes”)."),
        (
            "Run `earmark fetch a`, or give --data one.",
            "Run `earmark fetch a`, or give `earmark app --data` one.",
        ),
        ("Start with: earmark app --model a.py:b --data clips", None),
        ("It's in 'my --labels' or “a --map”, and in a--map.csv or --map.csv.", None),
    ],
)
def test_a_flag_becomes_its_control_and_commands_and_users_text_stay(message, on_a_page):
    assert naming_controls(message) == (on_a_page or message)


def test_every_flag_in_a_message_has_a_control():
    """If this fails, add the flag to CONTROLS, or to ONLY_IN_COMMANDS if no page can show its message."""
    modules = [path for path in ROOT.glob("core/**/*.py") if not {"cli", "api"} & set(path.parts[-3:])]
    mentioned = {
        flag: path.name
        for path in modules
        for text in strings(path)
        if " " in text
        for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]+", re.sub(r"`earmark [^`]*`", "", text))
    }
    assert "--sample-rate" in mentioned
    known = {*CONTROLS, *AT_START, *ONLY_IN_COMMANDS}
    assert {flag: module for flag, module in mentioned.items() if flag not in known} == {}


def test_every_control_that_is_named_is_on_a_page():
    pages = [path for path in ROOT.glob("pages/**/*.py") if path.name != "control_names.py"]
    labels = {text for path in pages for text in strings(path)}
    labels |= {f"The column of {what}" for what in labels if "The column of " in labels}
    assert {label for place in CONTROLS.values() for label in place} - labels == set()


def test_a_message_names_a_set_or_a_model_without_its_place_on_the_server(monkeypatch):
    for name, value in Launch(["/srv/nets/mine.py:model"], ["/srv/audio/owls"]).as_environment().items():
        monkeypatch.setenv(name, value)
    upload = store_upload("visitor", "truth", "calls.csv", b"")
    said = f"{upload} has no /srv/audio/owls/a.wav for /srv/nets/mine.py, or /my/srv/audio/b.wav."
    assert without_places(said) == "calls.csv has no owls/a.wav for mine.py, or /my/srv/audio/b.wav."
