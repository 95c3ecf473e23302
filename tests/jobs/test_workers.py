import time
from dataclasses import asdict

import numpy as np
import pytest
import soundfile

from core.api import EarmarkError, Explanation, load_audio
from core.explain.library import explanations_folder, kept_for
from core.explain.settings import Settings
from core.jobs.job import Job, list_jobs
from core.jobs.workers import Workers

MODELS = """
import os, time
import numpy as np
def quick(waveforms):
    print("chatter on stdout")
    return np.abs(waveforms[:, 8000:9600]).mean(axis=1) * 10
def slow(waveforms):
    time.sleep(0.1)
    return quick(waveforms)
def crashing(waveforms):
    os._exit(1)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    (folder / "mine.py").write_text(MODELS)
    soundfile.write(folder / "clip.wav", 0.5 * np.sin(np.arange(32_000)), 16_000)
    return folder


@pytest.fixture
def home(folder, monkeypatch):
    monkeypatch.setenv("EARMARK_HOME", str(folder / "home"))


@pytest.fixture(scope="module")
def workers(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARMARK_HOME", str(folder / "home"))
        started = Workers()
    yield started
    started.stop()


@pytest.fixture
def asking(folder, home):
    def request(model, owner="local", **settings):
        named = {"clip": str(folder / "clip.wav"), "model": {"source": f"{folder}/mine.py:{model}"}}
        return named | {"owner": owner, "settings": asdict(Settings(**settings)), "target": None}

    return request


def wait_for(workers, job, is_ready=lambda status: not status.active):
    for _ in range(2400):
        if is_ready(status := workers.status(job)):
            return status
        time.sleep(0.05)
    raise TimeoutError(status)


def test_a_result_belongs_to_its_owner(workers, asking, folder):
    job = workers.submit("one", "explain", asking("quick", "one", queries=60))
    assert wait_for(workers, job).state == "done"
    digest = load_audio(folder / "clip.wav").digest
    assert [result.importance.argmax() for result in kept_for(digest, explanations_folder("one"))] == [5]
    assert list_jobs("one", "explain") == [job]
    assert kept_for(digest, explanations_folder("two")) == list_jobs("two", "explain") == []


def test_a_long_job_previews_blocks_no_call_and_can_be_cancelled(workers, asking):
    request = asking("slow", queries=100_000, method="lr")
    job, queued = (workers.submit("local", "explain", request) for _ in range(2))
    status = wait_for(workers, job, lambda status: status.previews)
    assert Explanation.from_dict(status.result).importance.argmax() == 5
    assert 0 < status.done < status.total == 100_000
    assert workers.call("predict", request).result(120)["logits"] == pytest.approx([3.18], abs=0.01)
    assert workers.status(job).state == "running"
    assert workers.jobs_ahead(queued) == 1
    workers.cancel(queued)
    workers.cancel(job)
    assert wait_for(workers, job).state == wait_for(workers, queued).state == "cancelled"


def test_a_crash_fails_one_job_only(workers, asking):
    assert "worker stopped" in wait_for(workers, workers.submit("local", "explain", asking("crashing"))).error
    assert wait_for(workers, workers.submit("local", "explain", asking("quick", queries=30))).state == "done"


def test_a_failed_call_raises_its_message(workers, asking):
    with pytest.raises(EarmarkError, match="no function or callable object named 'absent'"):
        workers.call("predict", asking("absent")).result(120)


def test_a_job_left_by_an_earlier_server_is_shown_as_interrupted(workers, asking):
    assert "interrupted" in workers.status(Job.create("local", "explain", asking("quick"))).error
