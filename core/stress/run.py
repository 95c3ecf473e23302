"""The one run of a stress test: each clip, untouched and under each condition, is put to the asker.

Only the reading of an answer differs between a classifier, a plain number and a recognizer.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ..ask.answer import UNTOUCHED, Answer, Change
from ..ask.asker import Asker, Outcome
from ..audio.clip import Clip
from ..audit.reading import front_end_doubts
from ..corpora.sounds import clip_notes
from ..errors import EarmarkError
from ..models.classifier import Classifier
from ..models.spec import ModelSpec
from ..models.target import TargetChoice, kind_of
from ..progress import Counting
from ..requests import Context
from ..tables.sheet import first_few
from ..units import Failed, unless_hopeless
from .conditions import Condition, EditChoice, Sweep
from .listing import Entry, Listing
from .result import PLAYED_SECONDS, Said, Stress, Tried, packed, sound_key

NOTHING = "nothing"
ASKED_TWICE = 5  # clips, to see whether a classifier repeats itself
_ROUNDING = 0.01
_SOUNDS_KEPT = 24  # of the failures under Python edits

# A clip's row before it is tried, its sound, and the columns of the conditions to try.
Asked = tuple[Tried, Clip, Sequence[int]]
# Given a clip's row and its untouched answer: the class to watch, and how to read each of its answers.
Reader = Callable[[Tried, Answer], tuple[str, Callable[[Outcome], Said | None]]]
# A note, and its verb for one clip and for several.
_Caution = tuple[str, str, str]

_UNSTEADY = "The model gave one untouched clip two different scores, so some changes are its own chance."
_COPIES = ("The intervals count each sound once, because {}.", "is an exact copy", "are exact copies")
_SILENT = ("Most edits leave silence as it is, and {} silent.", "is", "are")


def stress_clips(
    asker: Asker,
    clips: Sequence[tuple[Clip, str]],
    edits: Sequence[str],
    context: Context,
    threshold: float | None = None,
    seed: int = 0,
) -> Stress:
    """These clips under these edits, such as "pad=0.1". Nothing is stored.

    Each clip comes with its class. One that is not among the model's labels groups clips, but has no right
    answer. The result's `by_class(column)` says what each of its `conditions` does to each class.
    """
    assert isinstance(asker.model, Classifier)
    spec, sweep = asker.model.spec, EditChoice(tuple(edits)).resolve()
    columns, known = range(len(sweep.conditions)), spec.labels or ()
    asked = (
        (
            Tried(clip.name, "", clip.digest, label, label * (label in known), seconds=clip.seconds),
            clip,
            columns,
        )
        for clip, label in clips
    )
    read = partial(read_scores, spec, TargetChoice(threshold=threshold))
    listing = Listing("your clips", [Entry(clip.name, "") for clip, _ in clips], [])
    return replace(run(asker, spec, read, asked, listing, sweep, seed, context), threshold=threshold)


def run(
    asker: Asker,
    spec: ModelSpec,
    reader: Reader,
    asked: Iterable[Asked],
    listing: Listing,
    sweep: Sweep,
    seed: int,
    context: Context,
) -> Stress:
    """Try the clips of a listing, as they are `asked`. `spec` describes the asker's model."""
    conditions, counter = (
        sweep.conditions,
        Counting(context.progress, "Trying the clips", len(listing.entries)),
    )
    is_classifier, is_steady = isinstance(asker.model, Classifier), True
    started = deque[tuple[Tried, Clip, dict[int, Change]]]()

    def questions() -> Iterator[tuple[Clip, list[Change]]]:
        for tried, clip, columns in counter.through(asked):
            edits = {column: sweep.change(clip, conditions[column], seed) for column in columns}
            started.append((tried, clip, edits))
            yield clip, [UNTOUCHED, *edits.values()]

    clips, skipped, unanswered, sounds = list[Tried](), dict[str, str](), list[str](), dict[str, str]()
    cautions, noticed, errors = Counter[_Caution](), dict[str, Sequence[str]](), dict[str, str]()
    answered = asker.sweep(questions(), context.pool, counter.hold)
    for answers in unless_hopeless(each[0] if isinstance(each[0], Failed) else each for each in answered):
        tried, clip, edits = started.popleft()
        if isinstance(answers, Failed):
            skipped[tried.name] = str(answers.error)
            unanswered.append(tried.digest)
            continue
        assert isinstance(answers[0], Answer)
        (watched, read), edited = reader(tried, answers[0]), dict(zip(edits, answers[1:], strict=True))
        said = [read(edited[column]) if column in edited else None for column in range(len(conditions))]
        untouched = read(answers[0])
        assert untouched
        tried = replace(tried, watched=watched, untouched=untouched, edited=said)
        clips.append(tried := replace(tried, peak=_peak(asker, clip, tried)))
        noticed[tried.name] = clip.notes
        cautions.update(_cautions(clip, spec, conditions))
        if is_classifier and len(clips) <= ASKED_TWICE:
            with suppress(EarmarkError):
                again = read(asker.again(clip)) or untouched
                is_steady &= abs(again.probability - untouched.probability) <= _ROUNDING
        for column, answer in edited.items():
            if isinstance(answer, Failed):
                errors.setdefault(conditions[column].edit, str(answer.error))
            if conditions[column].is_own and tried.flips(column) and len(sounds) < _SOUNDS_KEPT:
                sounds[sound_key(tried, column)] = packed(tried.excerpt(edits[column].render(clip)))
    under, cause = first_few(list(errors)), next(iter(errors.values()), "")
    if errors and not any(any(each.edited) for each in clips):
        raise EarmarkError(f"The model gave no answer under {under}, so nothing could be tested. {cause}")
    cautions[_COPIES] = (len(clips) - len({each.digest for each in clips})) * is_classifier
    notes = front_end_doubts(spec, [(e.truth, e.untouched.answer == e.truth) for e in clips if e.truth])
    notes += [*spec.warnings, *listing.notes, *clip_notes(noticed), *[_UNSTEADY] * (not is_steady)]
    notes += [_counted(caution, number, len(clips)) for caution, number in cautions.items() if number]
    if errors:
        then = "are not counted there" if is_classifier else "count as empty transcripts"
        notes.append(f"Under {under}, the model gave no answer for some clips, which {then}. {cause}")
    return Stress(
        listing.title,
        spec,
        conditions,
        clips,
        seed=seed,
        noise=sweep.noise,
        noise_digest=sweep.noise_digest,
        sounds=sounds,
        skipped=listing.skipped | skipped,
        unanswered=tuple(unanswered),
        notes=notes,
    )


def read_scores(
    spec: ModelSpec, choice: TargetChoice, tried: Tried, untouched: Answer
) -> tuple[str, Callable[[Outcome], Said | None]]:
    """A classifier's `Reader`. Of a long clip's windows, the best for the class counts, as in `explain`."""
    is_detector = kind_of(spec, untouched.rows.shape[1]) == "detector"
    if is_detector and choice.label is None:
        choice = replace(choice, label=tried.truth or None)
    watched = choice.resolve(spec, untouched.rows)
    is_fixed = choice.label is not None or (is_detector and watched.says(untouched.rows).any())

    def read(answer: Outcome) -> Said | None:
        if isinstance(answer, Failed):
            return None
        value = watched.value(row := watched.best(answer.rows))
        if watched.kind == "number":
            return Said(watched.format(value), value)
        if is_fixed:
            return Said(watched.label if watched.says(row) else f"not {watched.label}", round(value, 5))
        top = choice.resolve(spec, answer.rows)
        return Said(top.label if top.says(answer.rows).any() else NOTHING, round(value, 5))

    return watched.label, read


def _peak(asker: Asker, clip: Clip, tried: Tried) -> float | None:
    """Where the watched class scores highest, in a clip that flips and is too long to be played whole."""
    model, is_played = asker.model, any(map(tried.flips, range(len(tried.edited))))
    if not (is_played and clip.seconds > PLAYED_SECONDS and isinstance(model, Classifier)):
        return None
    if not (found := asker.timeline(clip)):
        return None
    best = TargetChoice(tried.watched).resolve(model.spec, found.logits).score(found.logits).argmax()
    return float(found.starts[best] + found.ends[best]) / 2 / clip.seconds


def _cautions(clip: Clip, spec: ModelSpec, conditions: Sequence[Condition]) -> Iterator[_Caution]:
    if spec.drops_the_rest and clip.seconds > (spec.max_seconds or clip.seconds):
        yield (
            f"This model hears only the first {spec.max_seconds:g} s of a clip, and {{}} longer.",
            "is",
            "are",
        )
    if not clip.samples.any():
        yield _SILENT
    loudest = max((each.level for each in conditions if each.edit == "gain" and not each.is_own), default=0)
    if loudest > 0 and np.abs(clip.samples).max() * 10 ** (loudest / 20) > 1:
        yield f"At {loudest:g} dB louder, {{}} clipped at full scale, as in a recorder.", "is", "are"


def _counted(caution: _Caution, count: int, clips: int) -> str:
    note, singular, plural = caution
    which = "the clip" if clips == 1 else f"{count:,} of the {clips:,} clips"
    return note.format(f"{which} {singular if count == 1 else plural}")
