import subprocess
import sys
import traceback
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from core import api
from core.api import Clip, EarmarkError, Explanation, explain, load_model
from core.ask.asker import Asker, answers_folder
from core.edits.masks import Masked
from core.errors import Cancelled
from core.explain.explainer import estimate_cost
from core.explain.settings import Settings
from core.explain.task import Task
from core.explain.versions import query_version
from core.models.classifier import Classifier
from core.storage.documents import from_plain, to_plain
from tests.models.test_graphs import peak_graph

CLIP = Clip(np.random.default_rng(0).uniform(-0.5, 0.5, 32_000), 16_000)


def energies(waveforms):
    return np.stack([np.square(waveforms[:, :4800]).sum(1), np.square(waveforms[:, -3200:]).sum(1)], 1) / 100


class Spy:
    """A model with a fingerprint, so that its queries are saved."""

    def __init__(self, fingerprint="a", largest_batch=10**6, half=None):
        self.heard, self.largest_batch = [], largest_batch
        spec = replace(load_model(energies).spec, fingerprint=fingerprint)
        self.model = Classifier(spec, self.forward, "cpu", half)

    def forward(self, waveforms):
        if len(waveforms) > self.largest_batch:
            raise torch.OutOfMemoryError("CUDA out of memory")
        self.heard.extend(waveforms)
        return energies(waveforms)


def test_another_class_or_method_costs_only_the_tests_of_its_events():
    spy = Spy()
    first = explain(CLIP, spy.model, method="rf", queries=100)
    assert first.queries == 103 and 95 < len(spy.heard) <= 106 + 2 * len(first.events)
    spy.heard.clear()
    other = explain(CLIP, spy.model, queries=100, method="shap", target=1)
    assert len(spy.heard) <= 5 + 2 * len(other.events) <= 9  # with the repeats, and the check
    assert set(np.argsort(-other.importance)[:2]) == {18, 19}


@pytest.mark.parametrize("change", [{"fill": "noise"}, {"segment_seconds": 0.2}, {"seed": 1}])
def test_other_masks_are_asked_afresh(change):
    spy = Spy()
    explain(CLIP, spy.model, queries=50, method="lr")
    explain(CLIP, spy.model, queries=50, method="lr", **change)
    assert len(spy.heard) >= 98


def test_a_changed_model_or_clip_is_asked_afresh():
    explain(CLIP, Spy().model, queries=50, method="lr")
    for clip, spy in [(CLIP, Spy("b")), (Clip(CLIP.samples / 2, 16_000), Spy())]:
        explain(clip, spy.model, queries=50, method="lr")
        assert len(spy.heard) >= 50


def test_a_cancelled_run_goes_on_to_the_same_result():
    def cancel_halfway(stage, done, total):
        if done > total / 2:
            raise Cancelled

    spy, settings = Spy(), {"queries": 200, "fill": "noise", "method": "lr"}
    with pytest.raises(Cancelled):
        explain(CLIP, spy.model, progress=cancel_halfway, **settings)
    cost = estimate_cost(Task(CLIP, Asker(Spy().model, answers_folder()), Settings(**settings)))
    assert cost.passes == pytest.approx(203 - len(spy.heard), abs=5)
    assert 0 < cost.passes < 100 and cost.seconds > 0
    resumed = explain(CLIP, spy.model, **settings)
    assert len({each.tobytes() for each in spy.heard}) == len(spy.heard) - 5  # the untouched clip, repeated
    assert resumed.importance == pytest.approx(explain(CLIP, Spy("b").model, **settings).importance)


@pytest.mark.parametrize("damage", ["cut", "zeroed"])
def test_a_damaged_table_is_scored_again(damage):
    first = explain(CLIP, Spy().model, queries=50, method="lr")
    (table,) = answers_folder().iterdir()
    data = table.read_bytes()
    at = data.index(first.logits.astype("f4").tobytes())
    table.write_bytes(data[:100] if damage == "cut" else data[:at] + bytes(8) + data[at + 8 :])
    spy = Spy()
    assert explain(CLIP, spy.model, queries=50, method="lr").importance == pytest.approx(first.importance)
    assert len(spy.heard) >= (50 if damage == "cut" else 3)


def test_weights_changed_behind_a_python_file_are_noticed(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from pathlib import Path\n"
        "START = int(Path(__file__).with_name('start').read_text())\n"
        "def model(waveforms): return abs(waveforms[:, START : START + 1600]).sum(axis=1) / 100\n"
    )
    for segment in (3, 11):
        (tmp_path / "start").write_text(str(1600 * segment))
        assert (
            explain(CLIP, f"{tmp_path}/mine.py:model", queries=50, method="lr").importance.argmax() == segment
        )


def test_running_out_of_memory_shrinks_the_batch():
    settings = {"queries": 60, "fill": "noise", "method": "lr"}
    tight = explain(CLIP, Spy("tight", largest_batch=3).model, **settings)
    assert tight.importance == pytest.approx(explain(CLIP, Spy().model, **settings).importance, abs=1e-5)
    with pytest.raises(EarmarkError, match="out of memory on a single clip"):
        explain(CLIP, Spy("none", largest_batch=0).model, **settings)


@pytest.mark.parametrize(
    ("half", "is_used"),
    [
        (lambda waveforms: torch.from_numpy(energies(waveforms)).bfloat16(), True),
        (lambda waveforms: energies(waveforms[:, ::-1]), False),
    ],
)
def test_half_precision_is_used_only_where_the_scores_agree(half, is_used):
    result = explain(CLIP, Spy(half=half).model, queries=60, method="lr")
    assert result.half_precision == is_used
    assert set(np.argsort(-result.importance)[:3]) == {0, 1, 2}


def test_a_query_played_back_is_the_one_that_the_model_heard():
    spy = Spy()
    result = explain(CLIP, spy.model, method="rf", queries=30, fill="noise")
    sent_to_a_worker = from_plain(to_plain(query_version(result, 17).masked), Masked)
    assert np.array_equal(sent_to_a_worker.render(CLIP).samples, spy.heard[3 + 17])


def test_a_saved_explanation_opens_whole(tmp_path):
    result = explain(CLIP, Spy().model, queries=30)
    result.save(tmp_path / "result.json")
    assert Explanation.load(tmp_path / "result.json").to_dict() == result.to_dict()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": "earmark.explanation", "version": 99}', "newer Earmark"),
        ('{"format": "earmark.explanation", "version": 1}', "not a whole explanation"),
        ('{"format": "earm', "damaged"),
    ],
)
def test_a_file_that_cannot_be_opened_says_why(tmp_path, text, message):
    (tmp_path / "result.json").write_text(text)
    with pytest.raises(EarmarkError, match=message):
        Explanation.load(tmp_path / "result.json")


def test_masked_copies_are_built_a_batch_at_a_time():
    sizes = []

    def model(waveforms):
        sizes.append(waveforms.nbytes)
        return waveforms[:, :2]

    explain(Clip(np.tile(CLIP.samples, 5), 16_000), model, method="lr", queries=3000)
    assert sum(sizes) > 1.9e9 and max(sizes) < 5e6


def test_one_changed_sample_of_a_long_clip_is_another_clip():
    samples = np.zeros(600_000)
    assert (
        Clip(samples, 16_000).digest != Clip(np.where(np.arange(600_000) == 345_679, 0.1, 0), 16_000).digest
    )


def test_nothing_but_the_asker_calls_a_model(tmp_path):
    """Every command's work is run on models that note who called them. Loading makes its own trial calls."""
    callers = set()

    def note():
        files = {Path(frame.filename).as_posix() for frame in traceback.extract_stack()}
        callers.add(any("/core/ask/" in each or each.endswith("/core/models/loading.py") for each in files))

    def classifier(waveforms):
        note()
        return np.c_[np.zeros(len(waveforms)), 40 * waveforms.std(axis=1) - 4]

    def recognizer(samples):
        note()
        return "a loud one" if samples.std() > 0.1 else "a soft one"

    classifier.labels = ["soft", "loud"]
    for number in range(12):
        path = tmp_path / "clips" / classifier.labels[number % 2] / f"{number}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(
            path, np.random.default_rng(number).uniform(-1, 1, 8000) * (0.02, 0.5)[number % 2], 16_000
        )
    explain(path, classifier, frequency=True)
    explain(path, classifier, method="lr", queries=20)
    explain(path, recognizer=recognizer, word="loud")
    api.audit(tmp_path / "clips", classifier)
    api.stress(tmp_path / "clips", classifier, edits=["gain"])
    api.stress(tmp_path / "clips", recognizer=recognizer, edits=["gain"])
    api.transcribe(tmp_path / "clips", recognizer)
    api.scan(tmp_path / "clips", classifier, target="loud")
    assert callers == {True}


def test_explaining_with_a_graph_imports_no_heavy_library(tmp_path):
    soundfile.write(tmp_path / "clip.wav", CLIP.samples, 16_000)
    code = (
        "import sys, atexit; from core.cli.main import main; "
        "atexit.register(lambda: print(sorted({'torch', 'sklearn', 'pandas'} & set(sys.modules)))); "
        "main(sys.argv[1:])"
    )
    command = [
        sys.executable,
        "-c",
        code,
        "explain",
        tmp_path / "clip.wav",
        "--model",
        peak_graph(tmp_path / "net.onnx"),
    ]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True).endswith("\n[]\n")
