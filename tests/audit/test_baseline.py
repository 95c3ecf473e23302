import json
from dataclasses import replace

import pytest

from core.api.audit import Audit
from core.audit.baseline import compare_audits
from core.audit.model.result import AUDITS, RECORDED, Answer
from tests.audit.test_general import finding

MODEL = """
import numpy as np
def model(x): return np.c_[np.zeros(len(x)), {}]
model.labels, model.sample_rate = ["plain", "marked"], 8000
"""


def test_a_new_shortcut_fails_the_build_unless_it_is_marked_expected(earmark, planted, tmp_path):
    folder = planted.folder("noise floor", count=5)
    hiss = "8 * np.log(np.quantile(np.abs(x), 0.2, axis=1) / 0.0003 + 1e-9)"
    for name, logit in {"deaf": "np.full(len(x), -1.0)", "hiss": hiss}.items():
        (tmp_path / f"{name}.py").write_text(MODEL.format(logit))

    def run(name, *options):
        done = earmark("audit", folder, "--model", f"{tmp_path / name}.py:model", "--json", *options)
        found = json.loads(done.out)
        return done.code, *([row["label"] for row in found.get(state, [])] for state in ("new", "gone"))

    deaf, hissing, later = (tmp_path / f"{name}.json" for name in ("deaf", "hiss", "later"))
    assert run("deaf", "--out", deaf) == (0, [], [])
    assert run("hiss", "--baseline", deaf, "--out", hissing) == (1, ["marked"], [])
    assert run("deaf", "--baseline", hissing)[1:] == ([], ["marked"])
    saved = Audit.load(hissing)
    marked = saved.with_marks({saved.findings[0].suspect.key: "expected"})
    assert saved.compare(deaf).fails and not marked.compare(deaf).fails
    marked.save(hissing)
    assert run("hiss", "--baseline", hissing, "--out", later) == (0, [], [])
    assert Audit.load(later).findings[0].mark == "expected"
    assert earmark("audit", folder, "--baseline", deaf).code == 2


@pytest.fixture(scope="module")
def empty():
    return replace(AUDITS.load(RECORDED), tested=[])


@pytest.mark.parametrize(("lost", "fails"), [(2, False), (12, True)])
def test_only_a_loss_beyond_chance_fails(empty, lost, fails):
    def missing(count):
        said = [("b" if n < count or n >= 30 else "a", "ab"[n >= 30]) for n in range(60)]
        return replace(
            empty,
            answers=[Answer(f"{n}", own, heard, 1, {}, (heard,)) for n, (heard, own) in enumerate(said)],
        )

    comparison = compare_audits(missing(0), missing(lost))
    figures = {(each.label, each.kind): (each.before, each.after) for each in comparison.changes}
    assert comparison.fails == fails and not compare_audits(missing(lost), missing(0)).fails
    assert figures["a", "recall"] == pytest.approx((1, 1 - lost / 30))
    assert figures["b", "false accepts"] == pytest.approx((0, lost / 30))


@pytest.mark.parametrize(
    ("old", "new", "states"),
    [
        (finding("hum", 0.09), finding("hum", 0.15), ["changed"]),
        (finding("hum", 0.02), finding("hum", 0.5), ["new"]),
        (finding("", 0.3, reasons=()), finding("", 0.35, reasons=()), []),
        (finding("", 0.3, reasons=()), finding("", 0.3001), ["new"]),
        (
            replace(finding("spectrum", 0.2, reasons=()), mark="expected"),
            finding("spectrum", 0.9),
            ["new"],
        ),
    ],
)
def test_a_finding_at_the_margin_is_not_new_and_an_ordinary_one_excuses_no_shortcut(empty, old, new, states):
    comparison = compare_audits(replace(empty, tested=[old]), replace(empty, tested=[new]))
    assert [each.state for each in comparison.changes] == states
    assert comparison.fails == ("new" in states)


def test_an_ordinary_finding_does_not_excuse_a_new_shortcut_through_its_twin(empty):
    old, new = replace(finding("spectrum", 0.6, reasons=()), mark="expected"), finding("background", 0.9)
    twin = replace(old, mark=None, twin_of=new.suspect.key)
    assert compare_audits(replace(empty, tested=[old]), replace(empty, tested=[new, twin])).fails
