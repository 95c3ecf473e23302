"""Runs a classifier's stress test. A unit is one clip under every condition, and is saved as it ends."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..ask.asker import Asker
from ..audio.clip import Clip
from ..audio.codec import load_audio
from ..audit.model.classes import LEFT_OUT, match_classes
from ..audit.model.result import NONE
from ..corpora.sounds import clip_notes
from ..errors import EarmarkError
from ..models.classifier import Classifier
from ..models.target import Target, TargetChoice, kind_of
from ..progress import Counting, Progress, no_progress
from ..requests import Context
from ..storage.documents import Cache
from ..storage.files import digest_of
from ..tables.sheet import first_few
from ..units import Failed, Unit, run_units, unless_hopeless
from .conditions import Condition, Sweep, stored_path
from .request import Entry, Listing, StressPlan, StressRequest
from .result import LONGEST_SECONDS, SOUNDS_KEPT, STRESSES, Said, Stress, Tried, as_tested, packed, sound_key

NOTHING = "nothing"
_UNTOUCHED_PASSES = 2  # the second shows whether the model repeats itself
_TIMED_CONDITIONS = 6
_UNSTEADY = "The model gave two different answers for {} untouched clips, so some flips are its own chance."
_COPIES = "The intervals count each sound once, because {} clips are exact copies of others."


@dataclass(frozen=True)
class _Answers:
    """One clip's answers. Under a condition that the model fails on, `edited` has the error's message.

    `repeats` is whether the model gave the untouched clip the same answer twice.
    """

    watched: str
    untouched: Said
    repeats: bool
    edited: list[Said | str]


_ANSWERS = Cache[_Answers]("stress-answers", _Answers)


@dataclass(frozen=True)
class _Reading:
    """How a model's outputs become an answer. `classes` gives the folder's labels their match, if any."""

    model: Classifier
    choice: TargetChoice
    classes: dict[str, str]
    is_detector: bool
    notes: list[str]

    def question(self, entry: Entry) -> tuple[TargetChoice, str]:
        """What to watch in this clip, and the right answer, which is empty if it is not known."""
        match = self.classes.get(entry.label, LEFT_OUT)
        if (target := self.choice.label) is not None:
            truth = str(target) if match == target else f"not {target}"
            return self.choice, "" if match == LEFT_OUT else truth
        if match in (LEFT_OUT, NONE):
            return self.choice, ""
        return replace(self.choice, label=match if self.is_detector else None), match


def run_stress(
    request: StressRequest, model: Classifier, listing: Listing, sweep: Sweep, context: Context
) -> Stress:
    reading, conditions, seed = _reading(request, model, listing), sweep.conditions, request.seed
    model, skipped, counts = reading.model, dict(listing.skipped), Counter[str]()
    steps = STRESSES.folder_of(context.owner) / "steps"
    started: deque[tuple[Entry, str, Sequence[Callable[[], Clip]], list[str]]] = deque()
    noticed: dict[str, tuple[str, ...]] = {}

    def units() -> Iterator[Unit[_Answers]]:
        for entry in counter.through(listing.entries):
            try:
                whole = load_audio(entry.path)
                clip = as_tested(whole, model.sample_rate)
            except EarmarkError as error:
                skipped[entry.name] = str(error)
                continue
            noticed[entry.name] = clip.notes
            identities, makers = zip(*(sweep.prepare(clip, each, seed) for each in conditions), strict=True)
            choice = reading.question(entry)[0]
            name = digest_of([clip.digest, identities, choice.label, choice.threshold, model.labels])
            started.append((entry, whole.digest, makers, list(_cautions(whole, clip, model, conditions))))
            work = partial(_answers, model, clip, makers, choice)
            yield _ANSWERS.unit(work, steps / key / f"{name}.json" if (key := model.spec.key) else None)

    counter = Counting(context.progress, "Trying the clips", len(listing.entries))
    clips, unanswered, sounds, failures = list[Tried](), [], dict[str, str](), dict[str, str]()
    for answers in unless_hopeless(run_units(units(), context.pool, counter.hold)):
        entry, digest, makers, cautions = started.popleft()
        if isinstance(answers, Failed):
            skipped[entry.name] = str(answers.error)
            unanswered.append(digest)
            continue
        edited = [each if isinstance(each, Said) else None for each in answers.edited]
        truth, file = reading.question(entry)[1], stored_path(entry.path)
        tried = Tried(
            entry.name, file, digest, entry.label, truth, answers.watched, answers.untouched, edited
        )
        clips.append(tried)
        counts.update(cautions)
        counts[_UNSTEADY] += not answers.repeats
        for column, (condition, said) in enumerate(zip(conditions, answers.edited, strict=True)):
            if isinstance(said, str):
                failures.setdefault(condition.edit, said)
            elif condition.is_own and tried.flips(column) and len(sounds) < SOUNDS_KEPT:
                sounds[sound_key(digest, column)] = packed(makers[column]())
    if not clips:
        raise EarmarkError(f"No clip could be read. {skipped[listing.entries[0].name]}")
    if not any(any(each.edited) for each in clips):
        raise EarmarkError(
            f"The model gave no answer under {first_few(list(failures))}, so nothing could be tested. "
            f"{next(iter(failures.values()))}"
        )
    counts[_COPIES] = len(clips) - len({each.digest for each in clips})
    notes = [*model.spec.warnings, *listing.notes, *reading.notes, *clip_notes(noticed)]
    notes += [note.format(f"{count:,} of the {len(clips):,}") for note, count in counts.items() if count]
    if failures:
        notes.append(
            f"Under {first_few(list(failures))}, the model gave no answer for some clips, which are "
            f"not counted there. {next(iter(failures.values()))}"
        )
    return Stress(
        listing.title,
        model.spec,
        conditions,
        clips,
        seed=seed,
        target=None if reading.choice.label is None else str(reading.choice.label),
        threshold=request.threshold,
        mapping=request.mapping,
        most_clips=request.most_clips,
        noise=request.edits.noise,
        noise_digest=sweep.noise_digest,
        sounds=sounds,
        skipped=skipped,
        unanswered=tuple(unanswered),
        notes=list(dict.fromkeys(notes)),
    )


def plan_stress(request: StressRequest, model: Classifier, listing: Listing, sweep: Sweep) -> StressPlan:
    reading, conditions = _reading(request, model, listing), sweep.conditions
    clip = _first_usable(model, listing)[0]
    timed = conditions[:: -(-len(conditions) // _TIMED_CONDITIONS)]
    began = time.perf_counter()
    makers = [sweep.prepare(clip, each, time.monotonic_ns())[1] for each in timed]
    _answers(reading.model, clip, makers, reading.choice, no_progress)
    each = (time.perf_counter() - began) / (len(timed) + _UNTOUCHED_PASSES)
    passes = len(listing.entries) * (len(conditions) + _UNTOUCHED_PASSES)
    labels, present = reading.model.labels or (), {entry.label for entry in listing.entries} - {""}
    unmatched = tuple(sorted(label for label in present if reading.classes.get(label, LEFT_OUT) == LEFT_OUT))
    return StressPlan(
        len(listing.entries), len(conditions), passes, passes * each, labels, reading.is_detector, unmatched
    )


def _first_usable(model: Classifier, listing: Listing) -> tuple[Clip, np.ndarray]:
    errors = []
    for entry in listing.entries:
        try:
            clip = as_tested(load_audio(entry.path), model.sample_rate)
            return clip, Asker(model).logits(clip)
        except EarmarkError as error:
            errors.append(str(error))
    raise EarmarkError(f"No clip could be scored. {errors[0]}")


def _reading(request: StressRequest, model: Classifier, listing: Listing) -> _Reading:
    spec = model.spec
    outputs = len(spec.labels) if spec.labels else spec.columns or len(_first_usable(model, listing)[1])
    if kind_of(spec, outputs) == "number":
        raise EarmarkError(
            "This model's outputs are plain numbers, so it has no answer that could flip. If they are scores "
            "for classes, set its activation to softmax or sigmoid."
        )
    # Unnamed classes get numbers. Otherwise they would take the names of any subfolders, such as speakers'.
    spec = replace(spec, labels=spec.class_names(outputs))
    labels, classes, notes = sorted({each.label for each in listing.entries} - {""}), {}, []
    if labels:
        matching = match_classes(spec, outputs, labels, request.mapping, as_detector=True)
        if matching.audited:
            spec, classes = matching.model, matching.classes
            notes = list(matching.on_classes)
        if unknown := matching.unmatched if matching.audited else labels:
            notes.append(
                f"No class of the model's matches {first_few(unknown)}, so those clips' flips are "
                "counted, but not whether they are right. To match them, use --map."
            )
    elif request.mapping:
        raise EarmarkError("The clips have no classes to match. Put each class's clips in a subfolder.")
    choice = TargetChoice(request.target, threshold=request.threshold)
    target = choice.resolve(spec, np.zeros(outputs))
    choice = replace(choice, label=None if request.target is None else target.label)
    return _Reading(replace(model, spec=spec), choice, classes, target.kind == "detector", notes)


def _cautions(whole: Clip, clip: Clip, model: Classifier, conditions: Sequence[Condition]) -> Iterator[str]:
    """Notes that apply to this clip, with a place for the count of clips."""
    if whole.seconds > (heard := min(LONGEST_SECONDS, model.spec.max_seconds or LONGEST_SECONDS)):
        yield f"Only the first {heard:.3g} s of a clip are heard, and {{}} clips are longer."
    if not clip.samples.any():
        yield "Most edits leave silence as it is, and {} clips are silent."
    loudest = max((each.level for each in conditions if each.edit == "gain" and not each.is_own), default=0)
    if loudest > 0 and np.abs(clip.samples).max() * 10 ** (loudest / 20) > 1:
        yield f"At {loudest:g} dB louder, {{}} clips reach full scale and are clipped, as in a recorder."


def _answers(
    model: Classifier,
    clip: Clip,
    makers: Sequence[Callable[[], Clip]],
    choice: TargetChoice,
    progress: Progress,
) -> _Answers:
    outputs = Asker(model).logits(clip)
    watched = choice.resolve(model.spec, outputs)
    is_fixed = choice.label is not None or (watched.kind == "detector" and bool(watched.says(outputs)))
    read = partial(_said, model, watched, is_fixed)
    untouched, edited = read(outputs), list[Said | str]()
    for done, make in enumerate(makers):
        progress("Trying a clip", done, len(makers))
        try:
            edited.append(read(Asker(model).logits(make())))
        except EarmarkError as error:
            edited.append(str(error))
    return _Answers(
        watched.label, untouched, read(Asker(model).logits(clip)).answer == untouched.answer, edited
    )


def _said(model: Classifier, watched: Target, is_fixed: bool, outputs: np.ndarray) -> Said:
    """If `is_fixed`, whether the model gives the watched class. Otherwise, which class it gives, if any."""
    probability = round(watched.value(outputs), 5)
    if is_fixed:
        return Said(watched.label if watched.says(outputs) else f"not {watched.label}", probability)
    threshold = watched.threshold if watched.kind == "detector" else None
    top = TargetChoice(threshold=threshold).resolve(model.spec, outputs)
    return Said(top.label if top.says(outputs) else NOTHING, probability)
