"""Runs an audit. Answers, queries and tests are saved as they come, so a stopped run goes on."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ...audio.clip import Clip
from ...corpora.clip_folder import FolderSource, Listed, read_clip_folder
from ...errors import Cancelled, EarmarkError
from ...explain.library import tables_folder
from ...models.classifier import Classifier
from ...models.scores import log_odds, probabilities
from ...progress import Progress, no_progress
from ...storage.files import digest_of, read_document, write_document
from ...storage.workspace import LOCAL_OWNER
from .confirming import SECONDS_KEPT, confirm
from .doubts import doubts
from .halves import Halves, Member, keeping_apart, split_in_halves
from .result import Answer, Audit, Finding, Sound, Source, Suspect, as_sounds, audits_folder
from .screening import trait_suspects
from .snippets import snippet_suspects, snippets_in, to_explain
from .subject import LONGEST_SECONDS, Subject, heard_clip, match_classes
from .traits import TRAITS

_MISTAKES_KEPT = 6
_CLIPS_A_SAVE = 20
_STEP_KIND, _STEP_VERSION = "audit-step", 1


def run_audit(
    source: FolderSource,
    model: Classifier,
    *,
    earlier: Audit | None = None,
    seed: int = 0,
    owner: str = LOCAL_OWNER,
    progress: Progress = no_progress,
) -> Audit:
    """Given an `earlier` audit of this folder, it retests that one's findings and looks for no new ones."""
    progress("Reading the folder", 0, 1)
    listed, folder = read_clip_folder(source), Path(source.folder)
    first = _first_logits(model, folder, listed.clips)
    matched = match_classes(model, sorted({each.label for each in listed.clips}), len(first))
    subject = Subject(matched.model, folder, matched.classes)
    # A Python file may load other weights and keep its fingerprint.
    identity = [asdict(matched.model.spec), first.astype(float).round(4).tolist()]
    steps = audits_folder(owner) / "steps" / digest_of(identity) if model.spec.fingerprint else None
    run = _Run(
        subject,
        earlier.seed if earlier else seed,
        steps,
        tables_folder(owner),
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
    tables: Path
    progress: Progress
    skipped: dict[str, str]
    notes: list[str] = field(default_factory=list)

    def check(self, listed: Sequence[Listed]) -> tuple[list[Answer], list[Member]]:
        subject, answers, members, seconds = self.subject, [], [], Counter[bool]()
        for start in range(0, len(listed), _CLIPS_A_SAVE):
            self.progress("Checking the model", start, len(listed))
            batch = dict(self._readable(listed[start : start + _CLIPS_A_SAVE]))
            said = self._saved([clip.digest for clip in batch], partial(self._logits, batch))
            for (clip, each), logits in zip(batch.items(), said, strict=True):
                if isinstance(logits, str):
                    self.skipped[each.name] = logits
                    continue
                label, multi_label = subject.classes[each.label], subject.model.multi_label
                scores = probabilities(logits, multi_label=multi_label)
                top = subject.predicted(scores)
                answers.append(
                    Answer(each.name, label, subject.labels[top], float(scores[top]), each.metadata)
                )
                own = float(log_odds(logits, subject.labels.index(label), multi_label=multi_label))
                members.append(Member(each.name, clip.digest, label, each.speaker, own))
                seconds[clip.seconds >= LONGEST_SECONDS] += 1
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
        samples, done = {label: to_explain(half, label) for label in halves.testable}, 0
        for label, names in samples.items():
            sources: list[Source] = []
            for name in names:
                tick = self._ticker(
                    "Explaining a sample of each class", done, sum(map(len, samples.values()))
                )
                explain = partial(snippets_in, subject, name, label, self.seed, self.tables, tick)
                sources += self._unless_it_fails("Some clips could not be explained.", explain) or []
                done += 1
            yield from snippet_suspects(subject, sources, half, label)

    def test(self, suspects: Sequence[Suspect], halves: Halves, stage: str) -> list[Finding]:
        clips = digest_of(
            [[[each.digest, each.label] for each in half] for half in (halves.suggesting, halves.confirming)]
        )
        findings = []
        for done, suspect in enumerate(suspects):
            tick = self._ticker(stage, done, len(suspects))
            identity = [suspect.key, clips, self.seed]
            step = partial(self._saved, identity, partial(self._confirmed, suspect, halves, tick))
            if found := self._unless_it_fails(f"A suspect ({suspect.kind}) could not be tested.", step):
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

    def _logits(self, clips: Iterable[Clip]) -> list[list[float] | str]:
        """For a clip that the model fails on, its message."""
        rows: list[list[float] | str] = []
        for clip in clips:
            try:
                rows.append(self.subject.model.logits(clip).tolist())
            except EarmarkError as error:
                rows.append(str(error))
        return rows

    def _confirmed(self, suspect: Suspect, halves: Halves, tick: Callable[[], None]) -> dict[str, Any]:
        return asdict(confirm(suspect, self.subject, halves, self.seed, tick))

    def _saved(self, identity: Any, compute: Callable[[], Any]) -> Any:
        if self.steps is None:
            return compute()
        path = self.steps / f"{digest_of(identity)}.json"
        with suppress(EarmarkError, KeyError):
            return read_document(path, _STEP_KIND, _STEP_VERSION)["value"]
        write_document(path, _STEP_KIND, _STEP_VERSION, {"value": (value := compute())})
        return value

    def _unless_it_fails(self, what: str, step: Callable[[], Any]) -> Any:
        """A model that takes only one length, or no silence, fails some steps and not the audit."""
        try:
            return step()
        except Cancelled:
            raise
        except EarmarkError as error:
            if not any(note.startswith(what) for note in self.notes):
                self.notes.append(f"{what} {error}")
            return None

    def _ticker(self, stage: str, done: int, total: int) -> Callable[..., None]:
        return lambda *_: self.progress(stage, done, total)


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
