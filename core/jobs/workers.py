"""The server's worker processes: one that runs jobs in turn, and a few that answer short calls."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from ..errors import Cancelled, EarmarkError
from ..report.wording import rough_duration
from ..requests import JobRequest, Request
from ..storage.documents import from_plain, to_plain
from .job import Job, Status
from .launch import JOB_MINUTES, launch

T = TypeVar("T")

_TICK_SECONDS = 0.2
_CALL_WORKERS = 3
_INTERRUPTED = "This run was interrupted when the server stopped. Start it again to go on."


@dataclass(frozen=True)
class Limits:
    """The workers' time limits, in seconds.

    A job is stopped after `job` if another owner is waiting, and one that does not stop when asked loses its
    process after `grace`. A call waits `patience` for another model's call before it gets a process of its
    own. A call is given up after `call`, or after `crowded_call` if its process is needed.
    """

    job: float = 60 * JOB_MINUTES
    grace: float = 5
    patience: float = 5
    call: float = 600
    crowded_call: float = 60


class _Worker:
    """A process that answers one message at a time, and is replaced if it dies."""

    def __init__(self, *, is_early: bool = False) -> None:
        """Start the process. If it `is_early`, nobody is waiting yet, so it imports slow libraries now."""
        self._process = _spawn(preload=is_early)
        self._killed_for: EarmarkError | None = None

    def revive(self) -> None:
        if self._process.poll() is not None:
            self._process, self._killed_for = _spawn(), None

    def exchange(self, message: Mapping[str, Any]) -> Any:
        assert self._process.stdin and self._process.stdout
        line = ""
        with suppress(OSError):
            print(json.dumps(message), file=self._process.stdin, flush=True)
            line = self._process.stdout.readline()
        if not line.endswith("\n"):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            self.kill(_why_ended(self._process.returncode))
            assert self._killed_for
            raise self._killed_for
        reply = json.loads(line)
        if "error" in reply:
            raise (Cancelled if reply.get("cancelled") else EarmarkError)(reply["error"])
        return reply["result"]

    def kill(self, reason: EarmarkError) -> None:
        """End the process. An exchange that is under way raises `reason`."""
        self._killed_for = self._killed_for or reason
        self._process.kill()
        self._process.wait()


def _spawn(*, preload: bool = False) -> subprocess.Popen[str]:
    # Not multiprocessing, or pebble on top of it: the child would import Streamlit's __main__, a page.
    # Not loky: its worker computes on after the server is killed.
    root = Path(__file__).resolve().parents[__name__.count(".")]
    environment = {
        # Idle threads that spin would take the cores from the other workers and the page.
        "GOMP_SPINCOUNT": "10000",
        **os.environ,
        "PYTHONPATH": os.pathsep.join(filter(None, [str(root), os.environ.get("PYTHONPATH")])),
    }
    command = [sys.executable, "-P", "-m", f"{__package__}.serve", *["preload"] * preload]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    )


def _why_ended(code: int | None) -> EarmarkError:
    sent = signal.Signals(-code).name if code and -code in set(signal.Signals) else None
    # A service manager, or a terminal that closes, signals the server's children as well.
    if sent in ("SIGTERM", "SIGHUP", "SIGINT"):
        return EarmarkError(_INTERRUPTED)
    if sent == "SIGKILL":
        return EarmarkError("The worker was killed, which the system does when memory runs out. Try again.")
    how = sent or f"exit code {code}"
    return EarmarkError(f"The worker stopped with {how}: the model or a library crashed it. Try again.")


@dataclass
class _Line:
    """A worker for short calls, with the model that it last served and the time since which it is busy."""

    worker: _Worker
    model: str = ""
    busy_since: float | None = None

    @property
    def busy_for(self) -> float:
        return 0 if self.busy_since is None else time.monotonic() - self.busy_since


class _Calls:
    """A model's calls take one process at a time, so a model that hangs holds up only its own."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._lines = [_Line(_Worker(is_early=True))]
        self._changed = threading.Condition()
        self._is_stopped = False

    def send(self, model: str, message: Mapping[str, Any], convert: Callable[[Any], T]) -> Future[T]:
        future: Future[T] = Future()

        def call() -> None:
            try:
                future.set_result(convert(self._exchange(model, message)))
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=call, daemon=True).start()
        return future

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            for line in self._lines:
                line.worker.kill(EarmarkError(_INTERRUPTED))

    def _exchange(self, model: str, message: Mapping[str, Any]) -> Any:
        with self._changed:
            while (line := self._free_line(model)) is None:
                self._changed.wait(_TICK_SECONDS)
            line.worker.revive()
            line.model, line.busy_since = model, time.monotonic()
        timer = threading.Timer(self._limits.call, self._give_up, [line])
        timer.daemon = True
        timer.start()
        try:
            return line.worker.exchange(message)
        finally:
            timer.cancel()
            with self._changed:
                line.busy_since = None
                self._changed.notify_all()

    def _free_line(self, model: str) -> _Line | None:
        if self._is_stopped:
            raise EarmarkError(_INTERRUPTED)
        own = [line for line in self._lines if line.model == model]
        if idle := [line for line in own or self._lines if line.busy_since is None]:
            return idle[0]
        if own or any(line.busy_for < self._limits.patience for line in self._lines):
            return None
        if len(self._lines) < _CALL_WORKERS:
            self._lines.append(_Line(_Worker()))
            return self._lines[-1]
        slowest = max(self._lines, key=lambda line: line.busy_for)
        if slowest.busy_for > self._limits.crowded_call:
            self._give_up(slowest)
        return None

    def _give_up(self, line: _Line) -> None:
        waited = rough_duration(line.busy_for)
        line.worker.kill(EarmarkError(f"The model gave no answer in {waited}, so it was stopped."))


@dataclass
class _Entry:
    """An unfinished job. Owners take turns, so one owner's many jobs do not all go before another's."""

    job: Job
    message: dict[str, str]
    turn: int
    started_at: float | None = None
    stopped_at: float | None = None
    is_over_limit: bool = False


class Workers:
    """Runs requests outside the server's own process."""

    def __init__(self, limits: Limits | None = None) -> None:
        self.limits = limits or Limits()
        self._calls, self._worker = _Calls(self.limits), _Worker(is_early=True)
        self._changed = threading.Condition()
        self._queue: list[_Entry] = []  # in the order of running
        self._turn, self._last_turns = 0, dict[str, int]()
        self._endings = Counter[str]()
        self._unwritten: dict[Job, Status] = {}
        self._is_stopped = False
        for loop in (self._run_jobs, self._keep_limits):
            threading.Thread(target=loop, daemon=True).start()

    def ask(self, owner: str, request: Request[T]) -> Future[T]:
        """Run a short request, which never waits for a job. The future raises EarmarkError if it fails."""
        plain = to_plain(request)
        message = {"type": _type_name(request), "request": plain, "owner": owner}
        answer_type = get_type_hints(request.run)["return"]
        return self._calls.send(_model_in(plain), message, lambda answer: from_plain(answer, answer_type))

    def start(self, owner: str, request: JobRequest[Any]) -> Job:
        """Queue a request that may take long."""
        with self._changed:
            job = Job.create(owner, request.job, to_plain(request))
            turn = self._last_turns[owner] = max(self._turn, self._last_turns.get(owner, -1) + 1)
            entries = [*self._queue, _Entry(job, {"type": _type_name(request), "job": str(job.folder)}, turn)]
            self._queue = sorted(entries, key=lambda entry: (entry.started_at is None, entry.turn))
            self._changed.notify_all()
        return job

    def status(self, job: Job) -> Status:
        """A job's status, allowing for one that could not be written or that an earlier server left."""
        with self._changed:
            status = self._unwritten.get(job) or job.status()
            if self._entry(job):
                return status if status.active else Status("running")
        return replace(status, state="failed", error=_INTERRUPTED) if status.active else status

    def endings(self, owner: str) -> int:
        """Count the owner's jobs that have ended. The count rises just when `status` first shows an end."""
        with self._changed:
            return self._endings[owner]

    def jobs_ahead(self, job: Job) -> int:
        jobs = [entry.job for entry in self._queue]
        return jobs.index(job) if job in jobs else 0

    def is_working_for(self, owner: str) -> bool:
        return any(entry.job.owner == owner for entry in self._queue)

    def cancel(self, job: Job) -> None:
        """Ask a job to stop at its next progress report. One that is stuck loses its worker."""
        with self._changed:
            entry = self._entry(job)
            if entry and entry.started_at is None:
                self._end(entry, Status("cancelled"))
            elif entry:
                self._ask_to_stop(entry)

    def stop(self) -> None:
        self._calls.stop()
        with self._changed:
            self._is_stopped = True
            self._worker.kill(EarmarkError(_INTERRUPTED))
            self._changed.notify_all()

    def _entry(self, job: Job) -> _Entry | None:
        return next((entry for entry in self._queue if entry.job == job), None)

    def _run_jobs(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._is_stopped)
                if self._is_stopped:
                    return
                entry = self._queue[0]
                entry.started_at, self._turn = time.monotonic(), entry.turn
            self._end(entry, self._outcome(entry))

    def _outcome(self, entry: _Entry) -> Status:
        try:
            self._worker.revive()
            return Status("done", result=self._worker.exchange(entry.message))
        except Cancelled:
            if not entry.is_over_limit:
                return Status("cancelled")
            return Status("failed", error=f"This job was stopped. {self.limit_note} Start it again to go on.")
        except (EarmarkError, OSError) as error:
            return Status("failed", error=str(error))

    @property
    def limit_note(self) -> str:
        limit = rough_duration(self.limits.job)
        return f"On this shared server, a job is stopped after {limit} if another visitor is waiting."

    def _end(self, entry: _Entry, status: Status) -> None:
        with self._changed:
            try:
                entry.job.set_status(status)
            except (EarmarkError, UnicodeError):  # a message may quote a file's undecodable name
                self._unwritten[entry.job] = status
            self._queue = [each for each in self._queue if each is not entry]
            self._endings[entry.job.owner] += 1

    def _ask_to_stop(self, entry: _Entry) -> None:
        entry.stopped_at = entry.stopped_at or time.monotonic()
        with suppress(OSError):  # without its flag, the job loses its worker after the grace
            entry.job.cancel()

    def _keep_limits(self) -> None:
        while not self._is_stopped:
            time.sleep(_TICK_SECONDS)
            with self._changed:
                if not self._queue or (started_at := self._queue[0].started_at) is None:
                    continue
                entry, now = self._queue[0], time.monotonic()
                is_awaited = any(each.job.owner != entry.job.owner for each in self._queue)
                if entry.stopped_at is None and is_awaited and now - started_at > self.limits.job:
                    entry.is_over_limit = True
                    self._ask_to_stop(entry)
                if entry.stopped_at is not None and now - entry.stopped_at > self.limits.grace:
                    self._worker.kill(Cancelled("Cancelled."))


def _type_name(request: object) -> str:
    return f"{type(request).__module__}:{type(request).__qualname__}"


def _model_in(request: Mapping[str, Any]) -> str:
    """The source of the `model` of a request, or of a request or plan within it."""
    if model := request.get("model"):
        return model["source"] if isinstance(model, dict) else model
    return max((_model_in(each) for each in request.values() if isinstance(each, dict)), default="")


@cache
def workers() -> Workers:
    """This process's workers, started on first use."""
    return Workers(Limits(job=60 * launch().job_minutes))
