"""The asker: given clips and edits, it gives a model's answers, as cheaply as it can and never stale.

It is the only caller of a model. An asker lasts for one run, and asks nothing twice within it. Answers that
were saved by an earlier run are reused only after the model has given some of them again. A failure is never
saved, so a passing error is tried again by the next run.
"""

import hashlib
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from ..audio.clip import Clip
from ..errors import Cancelled, EarmarkError
from ..models.classifier import Classifier
from ..models.recognizer import NamedRecognizer
from ..models.sources import is_python_source
from ..models.target import Target, TargetChoice
from ..progress import Progress, no_progress
from ..storage.documents import from_plain, to_plain
from ..storage.files import digest_of
from ..storage.workspace import LOCAL_OWNER, owner_folder, workspace
from ..units import IN_PROCESS, Failed, Pool, Unit, Work, run_units
from .answer import UNTOUCHED, Answer, Change, Ears
from .saved import Saved
from .windows import ClassifierEars, Timeline

T = TypeVar("T")
Model = Classifier | NamedRecognizer
Outcome = Answer | Failed

# Of each earlier run's answers. A Python model's weights may come from anywhere, so its files prove little.
_CHECKED, _CHECKED_OF_PYTHON = 1, 8
_ROUNDING, _ROUNDING_IN_HALF = 1e-4, 0.05
# An error of a tenth of the scores' spread still leaves them correlated at 0.995.
_HALF_ERROR_ALLOWED = 0.1
_TIMED_SECONDS, _MOST_TIMINGS, _TIMING_BUDGET_SECONDS = 10, 30, 0.4


def answers_folder(owner: str = LOCAL_OWNER) -> Path:
    return owner_folder(owner) / "tables"


def transcripts_folder() -> Path:
    """Where recognizers' answers are saved. They are slow to make, so all owners share them."""
    return workspace() / "transcripts"


@dataclass(frozen=True)
class Cost:
    """What a run will take. A pass is the network's work on an untouched clip, once."""

    passes: int
    seconds: float


class Asker:
    """Asks one model. Answers are saved under `folder`, if the model has files that name it.

    `queries` counts the sounds that the model has been asked about, and `reused` the saved answers that
    spared it others. `ears` replace the usual ones for the
    kind of model, as when a recognizer is asked for the odds of its words.
    """

    def __init__(
        self,
        model: Model,
        folder: Path | None = None,
        progress: Progress = no_progress,
        ears: Ears | None = None,
    ) -> None:
        self.model, self.queries, self.reused = model, 0, 0
        if isinstance(model, Classifier):
            self._ears, source = ears or ClassifierEars(model, progress), model.spec.source
        else:
            self._ears, source = ears or _RecognizerEars(model), model.source
        self._saved = Saved(folder / f"{self._ears.key}.sqlite") if folder and self._ears.key else None
        self._is_python = is_python_source(source)
        self._checked, self._checked_clips = Counter[str](), set[tuple[str, str]]()
        self._given: tuple[Clip, Clip] | None = None
        self._known: dict[bytes, Answer] = {}

    def heard(self, clip: Clip) -> Clip:
        """The clip at the model's rate, which is where edits are made."""
        if self._given is None or clip not in self._given:
            self._given, self._known = (clip, clip.at_rate(self._ears.rate)), {}
        return self._given[1]

    def answers(self, clip: Clip, edits: Sequence[Change], *, half: bool = False) -> Iterator[Outcome]:
        """The answer for each edit of a clip, as it comes. `half` allows 16 bits: see `half_agrees`."""
        return self._stream([(clip, edits)], half)

    def sweep(
        self,
        asked: Iterable[tuple[Clip, Sequence[Change]]],
        pool: Pool = IN_PROCESS,
        progress: Progress = no_progress,
    ) -> Iterator[list[Outcome]]:
        """For each clip, the answers for its edits. Batches reach across clips, or each clip is a unit."""
        counts: deque[int] = deque()

        def counted() -> Iterator[tuple[Clip, Sequence[Change]]]:
            for clip, edits in asked:
                counts.append(len(edits))
                yield clip, edits

        if pool.is_local:
            own: list[Outcome] = []
            for each in self._stream(counted(), half=False):
                progress("Asking the model", len(own), counts[0])  # so that a slow run can be cancelled
                own.append(each)
                if len(own) == counts[0]:
                    counts.popleft()
                    yield own
                    own = []
        else:
            for found in run_units(starmap(self._remote, counted()), pool, progress):
                count = counts.popleft()
                yield [found] * count if isinstance(found, Failed) else found

    def answer(self, clip: Clip, edit: Change = UNTOUCHED) -> Answer:
        return _or_raise(next(self.answers(clip, [edit])))

    def outputs(
        self, clip: Clip, edits: Sequence[Change], target: Target | None = None, *, half: bool = False
    ) -> np.ndarray:
        """A classifier's logits (edits, classes). Where windows compete, those of the best for `target`."""
        return np.stack([self.row(_or_raise(each), target) for each in self.answers(clip, edits, half=half)])

    def logits(self, clip: Clip, target: Target | None = None) -> np.ndarray:
        """A classifier's logits for one untouched clip, of shape (classes,)."""
        return self.outputs(clip, [UNTOUCHED], target)[0]

    def row(self, answer: Answer, target: Target | None = None) -> np.ndarray:
        """The logits that count for a target, which by default is the model's own top class."""
        if len(answer.rows) == 1:
            return answer.rows[0]
        assert isinstance(self.model, Classifier)
        return (target or TargetChoice().resolve(self.model.spec, answer.rows)).best(answer.rows)

    def transcripts(
        self, clips: Iterable[Clip], pool: Pool = IN_PROCESS, progress: Progress = no_progress
    ) -> Iterator[str | Failed]:
        """What a recognizer writes for each clip."""
        for (found,) in self.sweep(((clip, [UNTOUCHED]) for clip in clips), pool, progress):
            yield found if isinstance(found, Failed) else found.text or ""

    def forget(self) -> None:
        """Drop all that earlier runs saved of this model."""
        if self._saved:
            self._saved.clear()

    def timeline(self, clip: Clip) -> Timeline | None:
        """A classifier's answer for each window or frame. None if it hears the clip as one."""
        assert isinstance(self._ears, ClassifierEars)
        return self._ears.timeline(self.heard(clip))

    def again(self, clip: Clip, edit: Change = UNTOUCHED, *, half: bool = False) -> Answer:
        """Ask the model itself, whatever is known. This is how to tell whether it repeats itself."""
        self.queries += 1
        return self._ears.hear([edit.render(self.heard(clip))], half=half, afresh=True)[0]

    def half_agrees(self, clip: Clip, trials: Sequence[Change], target: Target | None = None) -> bool:
        """Whether 16 bits will do for a search. A constant offset is harmless: it works on differences."""
        if not (isinstance(self.model, Classifier) and self.model.half_forward):
            return False
        exact = self.outputs(clip, trials, target)
        try:
            error = self.outputs(clip, trials, target, half=True) - exact
        except Cancelled:
            raise
        except EarmarkError:
            return False  # some layers have no 16-bit form
        return bool(error.var(axis=0).sum() <= _HALF_ERROR_ALLOWED**2 * exact.var(axis=0).sum())

    def passes(self, clip: Clip) -> float:
        """All the network's work so far, over its work for this clip."""
        return self._ears.work / self._ears.work_for(len(self.heard(clip).samples))

    def unsaved(self, clip: Clip, edits: Sequence[Change]) -> int:
        """How many of these no earlier run has saved an answer for, in either precision."""
        keys = [[_key(self.heard(clip), edit, half) for half in (False, True)] for edit in edits]
        found = self._saved.get([key for pair in keys for key in pair]) if self._saved else {}
        return sum(found.keys().isdisjoint(pair) for pair in keys)

    def cost(self, clip: Clip, passes: float, *, half: bool = False) -> Cost:
        """Time so many passes over clips like this one, from a short trial on its start.

        The best of several timings counts: the first call sets up kernels, and a page is drawing meanwhile.
        """
        ears, heard = self._ears, self.heard(clip)
        sample = Clip(heard.between(0, _TIMED_SECONDS), heard.rate)
        batch = [sample] * max(1, int(min(_TIMED_SECONDS, ears.batch_seconds) / sample.seconds))
        timings: list[float] = []
        while len(timings) < 2 or (len(timings) < _MOST_TIMINGS and sum(timings) < _TIMING_BUDGET_SECONDS):
            started = time.perf_counter()
            ears.hear(batch, half=half, afresh=True)
            timings.append(time.perf_counter() - started)
        size = ears.work_for(len(heard.samples)) / ears.work_for(len(sample.samples)) / len(batch)
        return Cost(round(passes), passes * size * min(timings))

    def unit(self, kind: Any, work: Work[T], identity: Any, clip: Clip) -> Unit[T]:
        """A unit of larger work about `clip`. Its result is saved with the answers, and dropped with them.

        `kind` is the type of its result, and `identity` is plain data that names the work.
        """
        if not (saved := self._saved):
            return Unit(work)
        key, witnesses = digest_of(to_plain(identity)).encode(), (UNTOUCHED, _Hiss())

        def load() -> T | None:
            keys = [_key(self.heard(clip), each, False) for each in witnesses]
            if saved.get([key]) and self._recalled(self.heard(clip), witnesses, keys, False):
                for _, result in saved.get([key]).values():
                    with suppress(EarmarkError, ValueError):
                        return from_plain(msgspec.json.decode(result.text or ""), kind)
            return None

        def save(result: T) -> None:
            list(self.answers(clip, witnesses))
            saved.add({key: Answer(text=msgspec.json.encode(to_plain(result)).decode())})

        return Unit(work, load, save)

    def _stream(self, asked: Iterable[tuple[Clip, Sequence[Change]]], half: bool) -> Iterator[Outcome]:
        """Answers in order. Sounds are made only as a batch needs them, so memory stays flat."""
        waiting: list[tuple[bytes, Outcome | Clip]] = []
        seconds = 0.0
        for given, edits in asked:
            clip = self.heard(given)
            keys = [_key(clip, edit, half) for edit in edits]
            known = self._recalled(clip, edits, keys, half)
            for key, edit in zip(keys, edits, strict=True):
                sound: Outcome | Clip = known[key] if key in known else _attempt(partial(edit.render, clip))
                seconds += sound.seconds if isinstance(sound, Clip) else 0
                waiting.append((key, sound))
                if not 0 < seconds < self._ears.batch_seconds:
                    yield from self._answered(waiting, half)
                    waiting, seconds = [], 0
        yield from self._answered(waiting, half)

    def _answered(self, waiting: Sequence[tuple[bytes, Outcome | Clip]], half: bool) -> Iterator[Outcome]:
        """Ask about the sounds together. If that fails, ask about each, so that one spoils no other."""
        sounds = {key: each for key, each in waiting if isinstance(each, Clip)}
        together = _attempt(partial(self._hear, sounds, half)) if len(sounds) > 1 else {}
        heard = {} if isinstance(together, Failed) else together
        for key, each in waiting:
            if isinstance(each, Clip) and key not in heard:
                alone = _attempt(partial(self._hear, {key: each}, half))
                yield alone if isinstance(alone, Failed) else alone[key]
            else:
                yield heard[key] if isinstance(each, Clip) else each

    def _hear(self, sounds: dict[bytes, Clip], half: bool) -> dict[bytes, Answer]:
        answers = dict(zip(sounds, self._ears.hear(list(sounds.values()), half=half), strict=True))
        self.queries += len(answers)
        self._known |= answers
        if self._saved:
            self._saved.add(answers)
        return answers

    def _recalled(
        self, clip: Clip, edits: Sequence[Change], keys: Sequence[bytes], half: bool
    ) -> dict[bytes, Answer]:
        """The answers that are known. If the model no longer gives a saved one, all those are dropped."""
        known = {key: self._known[key] for key in keys if key in self._known}
        if not self._saved:
            return known
        saved, edit_of = (
            self._saved.get([key for key in keys if key not in known]),
            dict(zip(keys, edits, strict=True)),
        )
        by_run = defaultdict(list)
        for key, (run, _) in saved.items():
            by_run[run].append(key)
        by_run.pop(self._saved.run, None)
        for run, own in by_run.items():
            due = (_CHECKED_OF_PYTHON if self._is_python else _CHECKED) - self._checked[run]
            if self._is_python and (run, clip.digest) not in self._checked_clips:
                due = max(due, min(2, len(own) // 2))  # it may have changed for some clips only
            self._checked_clips.add((run, clip.digest))
            for at in np.linspace(0, len(own) - 1, int(np.clip(due, 0, len(own)))).astype(int):
                self._checked[run] += 1
                now = _attempt(partial(self.again, clip, edit_of[own[at]], half=half))
                if isinstance(now, Failed):
                    return known
                if not _agree(now, saved[own[at]][1], half):
                    self._saved.clear()
                    return known
        self.reused += len(saved)
        return known | {key: answer for key, (_, answer) in saved.items()}

    def _remote(self, clip: Clip, edits: Sequence[Change]) -> Unit[list[Outcome]]:
        clip = self.heard(clip)
        keys = [_key(clip, edit, False) for edit in edits]

        def load() -> list[Outcome] | None:
            known = self._recalled(clip, edits, keys, False)
            return [known[key] for key in keys] if known.keys() >= set(keys) else None

        def save(found: list[Outcome]) -> None:
            if self._saved:
                self._saved.add({key: e for key, e in zip(keys, found, strict=True) if isinstance(e, Answer)})

        return Unit(partial(_answers_of, self.model, clip, edits), load, save)


class _RecognizerEars:
    """A recognizer's ears. They hear one sound at a time, since padding a batch changes what is written."""

    batch_seconds = 0.0

    def __init__(self, model: NamedRecognizer) -> None:
        self._model, self.key, self.rate, self.work = model, model.fingerprint or None, model.rate, 0.0

    def work_for(self, samples: int) -> float:
        return samples

    def hear(self, sounds: Sequence[Clip], *, half: bool = False, afresh: bool = False) -> list[Answer]:
        self.work += sum(len(sound.samples) for sound in sounds)
        return [Answer(text=" ".join(self._model(sound).split())) for sound in sounds]


@dataclass(frozen=True)
class _Hiss:
    """A second question about a clip, since a model may change for edited sounds and not for clean ones."""

    key: str = "hiss"

    def render(self, clip: Clip) -> Clip:
        noise = np.random.default_rng(0).standard_normal(len(clip.samples), np.float32)
        return Clip((clip.samples + noise * clip.samples.std()) / 4, clip.rate)


def _answers_of(model: Model, clip: Clip, edits: Sequence[Change], progress: Progress) -> list[Outcome]:
    found: list[Outcome] = []
    for each in Asker(model).answers(clip, edits):
        progress("Asking the model", len(found), len(edits))
        found.append(each)
    return found


def _key(clip: Clip, edit: Change, half: bool) -> bytes:
    return hashlib.sha256(f"{clip.digest} {half} {edit.key}".encode()).digest()[:16]


def _agree(now: Answer, saved: Answer, half: bool) -> bool:
    if now.text != saved.text or now.rows.shape != saved.rows.shape:
        return False
    allowed = (_ROUNDING_IN_HALF if half else _ROUNDING) * np.abs(saved.rows).max(initial=0)
    return bool(np.abs(now.rows - saved.rows).max(initial=0) <= allowed)


def _attempt(work: Callable[[], T]) -> T | Failed:
    try:
        return work()
    except Cancelled:
        raise
    except EarmarkError as error:
        return Failed(error)


def _or_raise(outcome: Outcome) -> Answer:
    if isinstance(outcome, Failed):
        raise outcome.error
    return outcome
