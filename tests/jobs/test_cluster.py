import shutil
import socket

import numpy as np
import pytest
import soundfile

from core.ask.answer import UNTOUCHED
from core.ask.asker import Asker
from core.audio.codec import load_audio
from core.audit.model.result import RECORDED
from core.errors import EarmarkError
from core.jobs import cluster as cluster_pool
from core.models.loading import load_model
from core.models.recognizer import load_recognizer
from core.storage.workspace import ASSETS
from core.units import Unit, run_units
from tests.benchmark.conftest import MODEL, write_beep
from tests.jobs.clusters import running_cluster
from tests.scan import beeper
from tests.stress.stand_ins import write_clips
from tests.stress.test_classifiers import FRAIL, OWN_EDIT
from tests.stress.test_recognizers import DEAF

# The first worker to have answered 400 queries kills itself, in the middle of a clip.
MORTAL = f"""{MODEL}
import os, signal
from pathlib import Path
IS_WORKER, heard, plain = "workers-home" in os.environ["EARMARK_HOME"], [], model
def model(waveforms):
    heard.extend([0] * len(waveforms))
    if IS_WORKER and len(heard) > 400 and not Path(__file__).with_name("killed").exists():
        Path(__file__).with_name("killed").touch(exist_ok=False)
        os.kill(os.getpid(), signal.SIGKILL)
    return plain(waveforms)
model.labels = plain.labels
with Path(__file__).with_name("loads").open("a") as log:
    print(os.getpid(), file=log, end=" " if IS_WORKER else "! ")
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster"), "--no-nanny") as started:
        yield started


@pytest.fixture
def both_ways(earmark, cluster, home):
    """A command's JSON in this process, then on the cluster, each from an empty workspace."""

    def run(*command):
        here = earmark(*command, "--json").json()
        shutil.rmtree(home, ignore_errors=True)
        return here, earmark(*command, "--json", "--scheduler", cluster.address).json()

    return run


def test_a_benchmark_survives_a_killed_worker_with_the_same_results(both_ways, cluster, tmp_path):
    starts = [0.2, 0.9, 0.5, 0.3, 0.7, 0.4]
    for number, start in enumerate(starts):
        write_beep(tmp_path / "clips" / f"{number}.wav", start, start + 0.4)
    rows = "".join(f"{number}.wav,{start},{start + 0.5},beep\n" for number, start in enumerate(starts))
    (tmp_path / "labels.csv").write_text("filename,onset,offset,event_label\n" + rows)
    (tmp_path / "mine.py").write_text(MORTAL)
    options = ["--truth", tmp_path / "labels.csv", "--model", f"{tmp_path}/mine.py:model", "--queries", 100]
    here, there = both_ways("benchmark", tmp_path / "clips", *options, "--method", "lr", "--method", "auto")
    assert sorted(str(each.poll()) for each in cluster.workers) == ["-9", "None"]
    assert there == here and {row["clips"] for row in there["results"]} == {6}
    loads = [each for each in (tmp_path / "loads").read_text().split() if not each.endswith("!")]
    assert sorted(loads) == sorted(str(each.pid) for each in cluster.workers)


@pytest.mark.slow
def test_an_audit_is_the_same(both_ways, tmp_path):
    for label in ("happy", "sad"):
        shutil.copytree(RECORDED.with_name("clips") / label, tmp_path / "clips" / label)
    shutil.copytree(ASSETS / "models" / "mood-cough", tmp_path / "mine")
    here, there = both_ways("audit", tmp_path / "clips", "--model", tmp_path / "mine")
    assert "happy" in [each["label"] for each in there["findings"]] and there["warnings"] == here["warnings"]
    for ours, theirs in zip(here["findings"], there["findings"], strict=True):
        assert theirs["sources"] == ours["sources"] and theirs["effect"] == pytest.approx(
            ours["effect"], abs=1e-4
        )


def test_an_audit_of_the_data_alone_is_the_same(both_ways, tmp_path):
    for label in ("happy", "sad"):
        (tmp_path / "clips" / label).mkdir(parents=True)
        for clip in sorted((RECORDED.with_name("clips") / label).iterdir())[:12]:
            shutil.copy(clip, tmp_path / "clips" / label)
    here, there = both_ways("audit", tmp_path / "clips")
    assert there == here and there["clips"] == 24 and there["findings"]


def test_a_stress_test_is_the_same_with_a_python_edit(both_ways, whistled, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_EDIT)
    edits = ["--edit", "noise=0", "--edit", f"{tmp_path}/mine.py:hush", "--clips", 4]
    for what in (
        (write_clips(tmp_path / "clips"), "--model", FRAIL),
        (whistled.corpus, "--recognizer", DEAF),
    ):
        here, there = both_ways("stress", *what, *edits)
        assert there == here and len(there["conditions"]) == 3 and not there.get("skipped")


def test_a_study_is_the_same(both_ways):
    table = ASSETS / "prioritize" / "wav2vec2-base-960h.csv"
    here, there = both_ways("study", table, "--splits", 2, "--method", "auto", "--method", "triphone-rich")
    assert there == here and len(there["standings"]["wer"]) == 4


@pytest.mark.slow
def test_a_repair_study_runs_there(both_ways, whistled):
    options = ["--method", "random", "--budget", 8, "--splits", 1, "--epochs", 1]
    here, there = both_ways("study", whistled.corpus, "--recognizer", whistled.model, *options)
    assert there == here and len(there["results"]) == 1


def test_a_clip_that_fails_there_is_reported_and_the_rest_go_on(both_ways, whistled, tmp_path):
    (tmp_path / "mine.py").write_text("def hear(samples):\n    return str(1 // (len(samples) - 13 * 1280))")
    here, there = both_ways("transcribe", whistled.corpus, "--model", f"{tmp_path}/mine.py:hear")
    assert there == here and there["results"] and "ZeroDivisionError" in there["warnings"][0]


def test_a_worker_needs_none_of_the_users_files(cluster, whistled, tmp_path):
    recognizer = load_recognizer(str(shutil.copytree(whistled.model, tmp_path / "mine")))
    clip = load_audio(whistled.corpus.with_name("s1.wav"))
    expected = " ".join(recognizer(clip).split())
    with cluster_pool.cluster_at(cluster.address) as pool:
        pool._packer.pack(recognizer)
        shutil.rmtree(tmp_path / "mine")
        assert list(Asker(recognizer).transcripts([clip], pool)) == [expected]


READS_WEIGHTS = """
from pathlib import Path
said = {}.read_text()
def hear(samples):
    return said
"""


@pytest.mark.parametrize("is_beside", [True, False])
def test_a_worker_never_answers_from_other_weights_than_the_users(cluster, whistled, tmp_path, is_beside):
    (weights := tmp_path / "weights.txt").write_text("right")
    opened = "Path(__file__).with_name('weights.txt')" if is_beside else f"Path({str(weights)!r})"
    (tmp_path / "mine.py").write_text(READS_WEIGHTS.format(opened))
    recognizer = load_recognizer(f"{tmp_path}/mine.py:hear")
    clip = load_audio(whistled.corpus.with_name("s1.wav"))
    with cluster_pool.cluster_at(cluster.address) as pool:
        pool._packer.pack(recognizer)
        weights.write_text("stale")  # as on a worker whose own disk has an older file at that path
        (result,) = Asker(recognizer).transcripts([clip], pool)
    if is_beside:
        assert result == "right"
    else:
        assert "weights.txt, which is not the same on a worker" in str(result.error)


SECRETS = {
    "credentials.json": "{}",
    ".secrets/token": "made-up",
    ".env": "KEY=made-up",
    "keys/api_key.txt": "made-up",
    "token.pickle": "made-up",
    "project-4711.json": '{"private_key": "made-up-for-a-test"}',
    "settings.yaml": "password: made-up-for-a-test",
}
PARTS = {
    "tokens.txt": "a",
    "vocab.json": '{"secret":3200,"password": 12,"token":7}',
    "tokenizer_config.json": '{"unk_token": "UNKNOWN_WORD"}',
    "keywords.txt": "b",
    ".cache/secret_word.pt": "c",
}
READS_ALL = """
from pathlib import Path
read = [file.read_text() for name in {} if (file := Path(__file__).parent / name).exists()]
def hear(samples):
    return "a"
"""


def test_secrets_stay_here_and_what_is_sent_is_listed(earmark, cluster, whistled, tmp_path):
    for name, text in (SECRETS | PARTS).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "private.py").write_text(READS_ALL.format(list(SECRETS | PARTS)))
    options = ["--model", f"{tmp_path}/private.py:hear", "--scheduler", cluster.address]
    run = earmark("transcribe", whistled.corpus.with_name("s1.wav"), *options)
    copy = next(cluster.folder.rglob("private.py")).parent
    arrived = {file.relative_to(copy).as_posix() for file in copy.rglob("*") if file.is_file()}
    assert (run.code, arrived) == (0, {"private.py", *PARTS})
    sent, kept = (set(line.split(": ")[1].split(", ")) for line in run.err.splitlines() if ", from " in line)
    assert (sent, kept) == (arrived, set(SECRETS))


FALLS_BACK = """
from pathlib import Path
has_key = (key := Path(__file__).with_name("credentials.json")).exists() and key.read_text()
def hear(samples):
    return "right" if has_key else "fallback"
def model(waveforms):
    return [[0.0, 3.0 if has_key else -3.0]] * len(waveforms)
"""


@pytest.mark.parametrize(("name", "load"), [("hear", load_recognizer), ("model", load_model)])
def test_a_model_that_falls_back_without_its_secret_is_refused(cluster, whistled, tmp_path, name, load):
    (tmp_path / "credentials.json").write_text("{}")
    (tmp_path / "mine.py").write_text(FALLS_BACK)
    asker, clip = Asker(load(f"{tmp_path}/mine.py:{name}")), load_audio(whistled.corpus.with_name("s1.wav"))
    with cluster_pool.cluster_at(cluster.address) as pool:
        pool._packer.pack(asker.model)
        (tmp_path / "credentials.json").unlink()  # as on a worker with a disk of its own
        ((result,),) = asker.sweep([(clip, [UNTOUCHED])], pool)
    assert "answers otherwise on a worker than here" in str(result.error)


def test_an_absent_scheduler_is_named(earmark, whistled, monkeypatch):
    monkeypatch.setattr(cluster_pool, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        run = earmark("transcribe", whistled.corpus, "--scheduler", address)
    assert run.code == 2 and f"No Dask scheduler answers at {address}" in run.err


def test_a_lost_scheduler_is_named(tmp_path):
    with (
        running_cluster(tmp_path, workers=0) as empty,
        cluster_pool.cluster_at(empty.address) as pool,
        pytest.raises(EarmarkError, match="Lost the scheduler"),
    ):
        list(run_units([Unit(str)], pool, lambda *_: empty.scheduler.kill()))


def test_a_scan_gives_the_same_detections_and_groups(both_ways, tmp_path):
    path = beeper.record(tmp_path / "night.wav", 300, [(10.1, 0.9), (119.9, 0.8), (250.1, 0.7, 3400)])
    here, there = both_ways("scan", "--negatives", path, *beeper.OPTIONS, "--target", "beep")
    assert here == there and [each["group"] for each in there["detections"]] == [1, 1, 2]


def test_a_models_state_travels_with_each_recordings_units(both_ways, tmp_path):
    for level in (0.5, 0.25, 0.375):
        soundfile.write(tmp_path / f"{level}.wav", np.full(500_000, level), 1000)
    options = ("--model", beeper.save_summer(tmp_path), "--sample-rate", 1000, "--explained", 0)
    here, there = both_ways("scan", *sorted(tmp_path.glob("*.wav")), *options)
    assert here == there and [each["start"] for each in there["detections"]] == [419.3, 279.3, 209.3]
