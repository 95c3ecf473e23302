"""Runs an audit. Answers, queries and tests are saved as they come, so a stopped run goes on."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ...audio.clip import Clip
from ...audio.regions import Region
from ...corpora.clip_folder import FolderSource, Listed, read_clip_folder
from ...errors import EarmarkError
from ...explain.library import tables_folder
from ...models.classifier import Classifier
from ...models.scores import log_odds, probabilities
from ...progress import Counting, Progress, no_progress
from ...storage.files import digest_of
from ...storage.kept import kept_unit
from ...storage.workspace import LOCAL_OWNER
from ...units import IN_PROCESS, Failed, Pool, Unit, Work, run_units, unless_hopeless
from .confirming import SECONDS_KEPT, confirm
from .doubts import doubts
from .halves import Halves, Member, keeping_apart, split_in_halves
from .interventions import clips_needed
from .result import SNIPPET, Answer, Audit, Finding, Sound, Source, Suspect, as_sounds, audits_folder
from .screening import trait_suspects
from .snippets import snippet_suspects, snippets_in, to_explain
from .subject import LONGEST_SECONDS, Subject, heard_clip, match_classes
from .traits import TRAITS

_MISTAKES_KEPT = 6
_CLIPS_A_SAVE = 20
_STEP = ("audit-step", 1)


def run_audit(
    source: FolderSource,
    model: Classifier,
    *,
    earlier: Audit | None = None,
    seed: int = 0,
    owner: str = LOCAL_OWNER,
    pool: Pool = IN_PROCESS,
    progress: Progress = no_progress,
) -> Audit:
    """Given an `earlier` audit of this folder, it retests that one's findings and looks for no new ones."""
    progress("Reading the folder", 0, 1)
    listed, folder = read_clip_folder(source), Path(source.folder)
    first = _first_logits(model, folder, listed.clips)
    matched = match_classes(model, sorted({each.label for each in listed.clips}), len(first))
    subject = Subject.in_folder(matched.model, folder, matched.classes)
    # A Python file may load other weights and keep its fingerprint.
    identity = [asdict(matched.model.spec), first.astype(float).round(4).tolist()]
    steps = audits_folder(owner) / "steps" / digest_of(identity) if model.spec.fingerprint else None
    run = _Run(
        subject,
        earlier.seed if earlier else seed,
        steps,
        tables_folder(owner) if pool.is_local else None,
        pool,
        progress,
        dict(listed.skipped),
    )
    answers, members = run.check(listed.clips)
    run.notes[:0] = [*doubts(subject, folder, answers), *listed.notes, *matched.notes]
    halves = split_in_halves(members, np.random.default_rng(run.seed))
    if earlier:
        halves = keeping_apart(
            members, [s.name for each in earlier.findings for s in each.suspect.sources], halves
        )
        tested = run.retest(earlier.findings, halves, members)
    else:
        tested = run.search(halves)
    if not halves.speakers_apart and len({each.speaker for each in members} - {""}) > 1:
        run.notes.append(
            "Some classes have too few speakers to keep apart, so the tests share speakers with the search."
        )
    return Audit(
        source,
        matched.model.spec,
        run.seed,
        answers,
        _mistakes(subject, answers),
        sorted(tested, key=lambda each: (not each.confirmed, -each.best.low if each.best else 1)),
        sorted({each.label for each in answers} - set(halves.testable)),
        halves.speakers_apart,
        earlier is not None,
        run.skipped,
        list(dict.fromkeys(run.notes)),
    )


@dataclass
class _Run:
    subject: Subject
    seed: int
    steps: Path | None
    tables: Path | None
    pool: Pool
    progress: Progress
    skipped: dict[str, str]
    notes: list[str] = field(default_factory=list)

    def check(self, listed: Sequence[Listed]) -> tuple[list[Answer], list[Member]]:
        subject, answers, members, seconds = self.subject, [], [], Counter[bool]()
        batches: deque[list[tuple[Listed, str, bool]]] = deque()

        def units() -> Iterator[Unit[list[list[float] | str]]]:
            for start in range(0, len(listed), _CLIPS_A_SAVE):
                self.progress("Checking the model", start, len(listed))
                batch = dict(self._readable(listed[start : start + _CLIPS_A_SAVE]))
                batches.append(
                    [(each, clip.digest, clip.seconds >= LONGEST_SECONDS) for clip, each in batch.items()]
                )
                yield self._unit(
                    [clip.digest for clip in batch], partial(_logits, subject.model, list(batch))
                )

        for said in unless_hopeless(run_units(units(), self.pool)):
            batch = batches.popleft()
            rows = [str(said.error)] * len(batch) if isinstance(said, Failed) else said
            for (each, digest, is_long), logits in zip(batch, rows, strict=True):
                if isinstance(logits, str):
                    self.skipped[each.name] = logits
                    continue
                label, multi_label = subject.classes[each.label], subject.model.multi_label
                scores = probabilities(logits, multi_label=multi_label)
                top = subject.predicted(scores)
                answers.append(
                    Answer(each.name, label, subject.labels[top], float(scores[top]), each.metadata)
                )
                own = float(log_odds(np.array(logits), subject.labels.index(label), multi_label=multi_label))
                members.append(Member(each.name, digest, label, each.speaker, own))
                seconds[is_long] += 1
        if not answers:
            raise EarmarkError(f"No clip could be scored. {next(reversed(self.skipped.values()))}")
        if seconds[True]:
            self.notes.append(
                f"Only the first {LONGEST_SECONDS} s of a clip are heard, which {seconds[True]:,} reach."
            )
        return answers, members

    def search(self, halves: Halves) -> list[Finding]:
        """Traits come first, since a snippet must not get the credit for one that it carries."""
        traits = self.test(self._traits(halves), halves, "Testing whole-clip traits")
        carriers = {
            f.suspect.label for f in traits if f.confirmed and TRAITS[f.suspect.trait].colours_snippets
        }
        snippets = [replace(each, carry_a_trait=each.label in carriers) for each in self._snippets(halves)]
        return [*self.test(snippets, halves, "Testing the snippets"), *traits]

    def _traits(self, halves: Halves) -> list[Suspect]:
        measure = cache(lambda trait, name: TRAITS[trait].measure(self.subject.clip(name)))
        found: list[Suspect] = []
        for done, label in enumerate(labels := halves.testable):
            self.progress("Comparing the classes", done, len(labels))
            found += trait_suspects(self.subject, halves.suggesting, label, measure)
        return found

    def _snippets(self, halves: Halves) -> Iterable[Suspect]:
        subject, half = self.subject, halves.suggesting
        sample = [(label, name) for label in halves.testable for name in to_explain(half, label)]
        units = (
            self._unit(
                [SNIPPET, subject.clip(name).digest, label, self.seed],
                partial(_snippet_times, subject.holding([name]), name, label, self.seed, self.tables),
            )
            for label, name in sample
        )
        sources: dict[str, list[Source]] = {label: [] for label in halves.testable}
        for (label, name), times in self._each(sample, units, "Explaining a sample of each class"):
            if isinstance(times, Failed):
                self._note("Some clips could not be explained.", times)
            else:
                sources[label] += [Source(name, Region(*each)) for each in times]
        for label, found in sources.items():
            yield from snippet_suspects(subject, found, half, label)

    def test(self, suspects: Sequence[Suspect], halves: Halves, stage: str) -> list[Finding]:
        clips = digest_of(
            [[[each.digest, each.label] for each in half] for half in (halves.suggesting, halves.confirming)]
        )
        units = (
            self._unit(
                [each.key, clips, self.seed],
                partial(
                    _confirmed, each, self.subject.holding(clips_needed(each, halves)), halves, self.seed
                ),
            )
            for each in suspects
        )
        findings = []
        for suspect, found in self._each(suspects, units, stage):
            if isinstance(found, Failed):
                self._note(f"A suspect ({suspect.kind}) could not be tested.", found)
            else:
                findings.append(Finding.from_dict(found))
        return findings

    def retest(self, earlier: Sequence[Finding], halves: Halves, members: Sequence[Member]) -> list[Finding]:
        effects, names = {each.suspect.key: each.effect for each in earlier}, {each.name for each in members}
        if gone := [s.name for each in earlier for s in each.suspect.sources if s.name not in names]:
            raise EarmarkError(
                f"A retest needs the clips and classes of the first audit, and {gone[0]} is missing."
            )
        suspects = [each.suspect for each in earlier if each.suspect.label in halves.testable]
        return [
            replace(each, earlier=effects[each.suspect.key])
            for each in self.test(suspects, halves, "Retesting")
        ]

    def _readable(self, listed: Sequence[Listed]) -> Iterable[tuple[Clip, Listed]]:
        for each in listed:
            if each.label not in self.subject.classes:
                self.skipped[each.name] = f"The model has no class {each.label!r}."
                continue
            try:
                yield self.subject.clip(each.name), each
            except EarmarkError as error:
                self.skipped[each.name] = str(error)

    def _unit(self, identity: Any, work: Work[Any]) -> Unit[Any]:
        return kept_unit(work, self.steps and self.steps / f"{digest_of(identity)}.json", _STEP)

    def _each(
        self, steps: Sequence[Any], units: Iterable[Unit[Any]], stage: str
    ) -> Iterator[tuple[Any, Any]]:
        counter = Counting(self.progress, stage, len(steps))
        return zip(counter.through(steps), run_units(units, self.pool, counter.hold), strict=True)

    def _note(self, what: str, failed: Failed) -> None:
        """A model that takes only one length, or no silence, fails some steps and not the audit."""
        if not any(note.startswith(what) for note in self.notes):
            self.notes.append(f"{what} {failed.error}")


def _logits(model: Classifier, clips: Iterable[Clip], progress: Progress) -> list[list[float] | str]:
    """For a clip that the model fails on, its message."""
    rows: list[list[float] | str] = []
    for clip in clips:
        try:
            rows.append(model.logits(clip).tolist())
        except EarmarkError as error:
            rows.append(str(error))
    return rows


def _snippet_times(
    subject: Subject, name: str, label: str, seed: int, tables: Path | None, progress: Progress
) -> list[tuple[float, float]]:
    found = snippets_in(subject, name, label, seed, tables, progress)
    return [(each.where.start, each.where.end) for each in found if each.where]


def _confirmed(
    suspect: Suspect, subject: Subject, halves: Halves, seed: int, progress: Progress
) -> dict[str, Any]:
    return asdict(confirm(suspect, subject, halves, seed, partial(progress, "Testing", 0, 1)))


def _first_logits(model: Classifier, folder: Path, listed: Sequence[Listed]) -> np.ndarray:
    errors = []
    for each in listed:
        try:
            return model.logits(heard_clip(model, folder, each.name))
        except EarmarkError as error:
            errors.append(str(error))
    raise EarmarkError(f"No clip could be scored. {errors[0]}")


def _mistakes(subject: Subject, answers: Sequence[Answer]) -> list[Sound]:
    surest = sorted((each for each in answers if not each.is_right), key=lambda each: -each.confidence)
    clips = (subject.clip(each.name) for each in surest[:_MISTAKES_KEPT])
    return [as_sounds([replace(clip, samples=clip.between(0, SECONDS_KEPT))])[0] for clip in clips]
