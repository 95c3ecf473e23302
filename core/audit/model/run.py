"""Runs an audit. Answers, queries and tests are saved as they come, so a stopped run goes on."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from ...ask.asker import Asker, answers_folder
from ...audio.clip import Clip
from ...audio.codec import load_audio, stated_seconds
from ...audio.regions import Region
from ...corpora.clip_set import ClipSet, Listed
from ...corpora.sounds import clip_notes, content_of
from ...errors import Cancelled, EarmarkError
from ...explain.detections import stretch_at
from ...models.classifier import Classifier
from ...models.target import kind_of
from ...progress import Counting
from ...requests import Context
from ...tables.sheet import first_few
from ...units import IN_PROCESS, Failed, Pool, Unit, attempt, run_units
from ..baseline import marks_from
from ..data.run import run_data_audit
from ..factors import FACTORS
from ..reading import reading_differences
from ..sounds import SECONDS_KEPT, Sound, as_sounds
from .accuracy import misreading_warnings
from .brittleness import groups_under_mild_edits
from .classes import LEFT_OUT, AuditedModel, Matching, heard_clip, match_classes
from .halves import FEWEST, Halves, Member, keeping_apart, own_and_others, split_in_halves
from .interventions import Tested, confirm, one_for_each_cause
from .negatives import long_negatives, scan_negative
from .parts import Parts
from .plan import Asked, AuditPlan
from .result import NONE, SNIPPET, Answer, Audit, Finding, Group, Source, Suspect
from .snippets import EXPLAINED, USUAL_CLIPS, queries_for, snippet_suspects, snippets_in, to_explain
from .suspects import MEASURED, factor_suspects

S = TypeVar("S")
T = TypeVar("T")

_MISTAKES_KEPT = 6
_CLIPS_IN_MEMORY = 256
_SEARCH_PASSES, _FACTOR_PASSES = 100, 360  # for a class, as a rule
_METHOD = 7  # raised when the search or the tests change, so that a repeat does not pick up older steps
_SHAPES_A_CLIP = ("loudness", "lead", "tail", "length", "edges")  # which no snippet can carry
_SECONDS_A_CLASS, _SECONDS_A_CLIP = 2.0, 0.04  # besides the model's


def run_audit(
    request: Asked,
    model: Classifier,
    listed: ClipSet,
    context: Context,
    *,
    earlier: Audit | None,
    baseline: Audit | None,
) -> Audit:
    folder = Path(request.source.folder)
    matching = _matched(request, model, _outputs_of(model, folder, listed.clips), listed)
    model = replace(model, spec=matching.model)
    clip = lru_cache(_CLIPS_IN_MEMORY)(partial(heard_clip, model, folder))
    asker = Asker(model, answers_folder(context.owner))
    audited = AuditedModel(model, asker, context.pool, matching.targets(request.threshold), clip)
    run = _Run(audited, folder, request.seed, context, dict(listed.skipped))
    used = run.relabelled(listed.clips, matching)
    answers, members = run.check(used)
    data, groups = None, tuple[Group, ...]()
    if not earlier:
        clips = run.digests.keys() - {each.name for each in answers if each.scanned}
        repeats = [replace(e, label=matching.classes[e.label]) for e in listed.repeats if e.name in clips]
        readable = ClipSet(folder, [each for each in used if each.name in clips], repeats=repeats)
        data = run_data_audit(request.source, readable, run.seed, context)
    run.notes[:0] = [
        *misreading_warnings(audited, folder, answers),
        *model.spec.warnings,
        *listed.notes,
        *matching.notes,
        *(data.notes if data else ()),
    ]
    members = _in_order_of_sound(members, run.digests, earlier or baseline)
    halves = split_in_halves(members, np.random.default_rng(run.seed))
    if earlier:
        tested = run.retest(earlier.findings, halves, members)
        if reading_differences(earlier.model, earlier.threshold, model.spec, audited.threshold):
            run.notes.append(f"The earlier effects are of a model that was read otherwise. {earlier.reading}")
    else:
        tested, groups = run.search(halves, members, baseline), run.stress(halves)
    if halves.testable and not halves.speakers_apart and len({each.speaker for each in members} - {""}) > 1:
        run.notes.append("Some classes have so few speakers that the tests share them with the search.")
    # A model that takes only one length, or no silence, fails some steps and not the audit.
    run.notes += [f"{what} {error}" for what, error in run.failures.items()]
    audit = Audit(
        source=request.source,
        model=model.spec,
        seed=run.seed,
        answers=answers,
        mistakes=[],
        tested=sorted(tested, key=_rank),
        too_few=sorted({each.label for each in answers} - {NONE, *halves.testable}),
        speakers_apart=halves.speakers_apart,
        is_retest=earlier is not None,
        skipped=run.skipped,
        notes=list(dict.fromkeys(run.notes)),
        threshold=audited.threshold,
        mapping=request.mapping,
        order=tuple(run.digests[each.name] for each in members),
        unanswered=tuple(digest for name, digest in run.digests.items() if name in run.skipped),
        untested=tuple(sorted(run.untested)),
        data=data,
        groups=groups,
        classes=matching.classes,
        sample=request.sample,
    )
    sounds = [run.mistake(each) for each in audit.wrong[:_MISTAKES_KEPT]]
    return replace(audit, mistakes=sounds).with_marks(marks_from(baseline, audit) if baseline else {})


def plan_audit(request: Asked, model: Classifier, listed: ClipSet) -> AuditPlan:
    folder = Path(request.source.folder)
    outputs = _outputs_of(model, folder, listed.clips)
    matching = _matched(request, model, outputs, listed)
    clips = dict(Counter(each.label for each in listed.clips))
    plan = AuditPlan(matching, clips, takes_threshold=kind_of(model.spec, outputs) == "detector")
    try:
        matching.targets(None)
    except EarmarkError as error:
        return replace(plan, refusal=str(error))
    used = [each for each in listed.clips if matching.classes[each.label] != LEFT_OUT]
    matched = [replace(each, label=matching.classes[each.label]) for each in used]
    counts = Counter(each.label for each in matched)
    searched, classes = (
        sum(fewest <= counts[label] <= len(used) - fewest for label in matching.audited)
        for fewest in (2 * FEWEST, FEWEST)
    )

    def seconds(clip: Clip) -> float:
        queries = len(used) + classes * _FACTOR_PASSES
        queries += round(sum(long_negatives(folder, matched).values()) / clip.seconds)
        queries += searched * (EXPLAINED * queries_for(clip.seconds) + _SEARCH_PASSES)
        return (
            Asker(model).cost(clip, queries).seconds
            + classes * _SECONDS_A_CLASS
            + len(used) * _SECONDS_A_CLIP
        )

    return replace(plan, seconds=_on_first_usable(seconds, model, folder, used))


def _rank(each: Finding) -> tuple[bool, bool, bool, float]:
    """The order of findings: the suspicious first, then the strongest."""
    low = each.best.low if each.best else -1
    return not each.confirmed, each.twin_of is not None, not each.is_suspicious, -low


def _in_order_of_sound(members: list[Member], digests: dict[str, str], before: Audit | None) -> list[Member]:
    """The order of an audit from `before` comes first, so that the same clips fall in the same halves."""
    order = (before.order or [digests.get(each.name, "") for each in before.answers]) if before else []
    places = {digest: place for place, digest in reversed(list(enumerate(order)))}
    return sorted(
        members,
        key=lambda each: (places.get(d := digests[each.name], len(order)), d, each.label, each.speaker),
    )


def _matched(request: Asked, model: Classifier, outputs: int, listed: ClipSet) -> Matching:
    labels = sorted({each.label for each in listed.clips})
    return match_classes(
        model.spec, outputs, labels, request.mapping, as_detector=request.threshold is not None
    )


def _outputs_of(model: Classifier, folder: Path, listed: Sequence[Listed]) -> int:
    stated = len(model.labels) if model.labels else model.spec.columns
    return stated or _on_first_usable(lambda clip: len(Asker(model).logits(clip)), model, folder, listed)


def _on_first_usable(
    use: Callable[[Clip], T], model: Classifier, folder: Path, listed: Sequence[Listed]
) -> T:
    errors = []
    for each in listed:
        try:
            return use(heard_clip(model, folder, each.name))
        except EarmarkError as error:
            errors.append(str(error))
    raise EarmarkError(f"No clip could be scored. {errors[0]}")


@dataclass
class _Run:
    audited: AuditedModel
    folder: Path
    seed: int
    context: Context
    skipped: dict[str, str]
    notes: list[str] = field(default_factory=list)
    digests: dict[str, str] = field(default_factory=dict)  # of each file's whole sound, by its name
    noticed: dict[str, tuple[str, ...]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)  # the first error of each kind of step
    untested: set[tuple[str, str]] = field(default_factory=set)

    def relabelled(self, listed: Sequence[Listed], matching: Matching) -> list[Listed]:
        """The clips that are audited, with the model's names for their classes."""
        classes = matching.classes
        for each in listed:
            if each.label in matching.unmatched:
                self.skipped[each.name] = f"The model has no class {each.label!r}."
            elif classes[each.label] == LEFT_OUT:
                self.skipped[each.name] = f"The class {each.label!r} was left out."
        if matching.unmatched:
            self.notes.append(
                f"No one class of the model's matches {first_few(matching.unmatched)}, so those clips are "
                "left out. Match them to a class (--map), or take them as negatives (--negatives)."
            )
        return [
            replace(
                each, label=classes[each.label], also=tuple(classes.get(name, name) for name in each.also)
            )
            for each in listed
            if classes[each.label] != LEFT_OUT
        ]

    def check(self, listed: Sequence[Listed]) -> tuple[list[Answer], list[Member]]:
        """The model's answer for each whole clip."""
        audited, answers, members, silent = self.audited, [], [], set()
        waiting, long = deque[Listed](), long_negatives(self.folder, listed)

        def clips() -> Iterator[Clip]:
            # Saved answers are checked on the first few, which must not all be of one class.
            short = (each for each in listed if each.name not in long)
            ordered = sorted(short, key=lambda each: content_of(self.folder / each.name))
            for each in Counting(self.context.progress, "Checking the model", len(ordered)).through(ordered):
                try:
                    whole = load_audio(self.folder / each.name)
                except EarmarkError as error:
                    self.skipped[each.name] = str(error)
                    continue
                self.digests[each.name], self.noticed[each.name] = whole.digest, whole.notes
                silent.update([] if np.ptp(whole.samples) else [each.name])
                waiting.append(each)
                yield whole

        for said in audited.ask(clips()):
            each = waiting.popleft()
            if isinstance(said, Failed):
                self.skipped[each.name] = str(said.error)
                continue
            digest = self.digests[each.name]
            answers.append(replace(audited.answer(each, said.rows), digest=digest))
            scores = {label: float(t.score(t.best(said.rows))) for label, t in audited.targets.items()}
            members += [Member(each.name, digest, each.label, each.speaker, scores)] * (
                each.name not in silent
            )
        counting = Counting(self.context.progress, "Scanning the long negatives", len(long))
        for each in counting.through([each for each in listed if each.name in long]) if long else ():
            found = attempt(partial(scan_negative, audited, self.folder, each), counting.hold)
            if isinstance(found, Failed):
                self.skipped[each.name] = str(found.error)
                continue
            answer, scores, self.noticed[each.name] = found
            self.digests[each.name] = answer.digest
            answers.append(answer)
            members.append(Member(each.name, answer.digest, NONE, each.speaker, scores))
        places = {each.name: place for place, each in enumerate(listed)}
        answers.sort(key=lambda each: places[each.name])
        self.skipped = dict(sorted(self.skipped.items()))
        if {each.label for each in answers} <= {NONE}:
            reason = next(self.skipped[each.name] for each in listed if each.label != NONE)
            raise EarmarkError(f"No clip{' of a class' * bool(answers)} could be scored. {reason}")
        self.notes += clip_notes(self.noticed)
        return answers, members

    def mistake(self, answer: Answer) -> Sound:
        """The sound of a wrong answer. Of a long clip, it is the stretch where the model is surest."""
        path, marked = self.folder / answer.name, answer.scanned.surest if answer.scanned else None
        target = self.audited.targets.get(answer.predicted)
        is_unsought = not marked and stated_seconds(path) > SECONDS_KEPT
        if target and is_unsought and (windows := self.audited.asker.timeline(load_audio(path))):
            marked = stretch_at(windows, int(target.score(windows.logits).argmax()))
        start = max(0.0, marked.start - 1) if marked else 0.0
        marked = marked and Region(marked.start - start, min(marked.end - start, SECONDS_KEPT))
        clip = load_audio(path, Region(start, start + SECONDS_KEPT))
        heard = self.audited.asker.heard(replace(clip, name=answer.name))
        return replace(as_sounds([heard])[0], marked=marked)

    def search(self, halves: Halves, members: Sequence[Member], baseline: Audit | None) -> list[Finding]:
        """Every suspect, tested. Factors come first, so that a snippet gets no credit for one it carries."""
        factors = self._test(list(self._factors(halves)), halves, "Testing what runs through the clips")
        carriers = {
            suspect.label
            for each in (tested.finding for tested in factors)
            if (suspect := each.suspect).trait not in _SHAPES_A_CLIP
            if each.is_suspicious or (each.confirmed and not FACTORS[suspect.trait].outside)
        }
        snippets = [replace(each, carry_a_trait=each.label in carriers) for each in self._snippets(halves)]
        # A cured model suggests nothing, so the baseline's sounds are tried again to show the cure.
        for each in baseline.findings if baseline and baseline.knows_sounds else ():
            with suppress(EarmarkError):
                if each.is_suspicious and each.suspect.kind == SNIPPET:
                    again = self._found_again(each.suspect, halves, members)
                    snippets += [again] * (again.label in halves.testable)
        return one_for_each_cause([*self._test(snippets, halves, "Testing the snippets"), *factors])

    def stress(self, halves: Halves) -> tuple[Group, ...]:
        if all(each.label == NONE for each in halves.everyone):
            return ()
        try:
            return groups_under_mild_edits(self.audited, halves.everyone, self.seed, self.context)
        except Cancelled:
            raise
        except EarmarkError as error:
            self.failures["The mild edits could not be tried."] = str(error)
            return ()

    def retest(self, earlier: Sequence[Finding], halves: Halves, members: Sequence[Member]) -> list[Finding]:
        """A finding for each earlier one. One that cannot be tested now has no tests."""
        suspects = [self._found_again(each.suspect, halves, members) for each in earlier]
        used = [source.name for each in suspects if not each.trait for source in each.sources]
        halves = keeping_apart(members, used, halves)
        testable, comparable = halves.testable, halves.comparable
        possible = [each for each in suspects if each.label in (comparable if each.trait else testable)]
        now = {each.finding.suspect: each.finding for each in self._test(possible, halves, "Retesting")}
        return [
            replace(found, gallery=found.gallery or was.gallery, earlier=was.effect, mark=was.mark)
            for suspect, was in zip(suspects, earlier, strict=True)
            for found in [now.get(suspect) or Finding(suspect, (), ())]
        ]

    def _found_again(self, suspect: Suspect, halves: Halves, members: Sequence[Member]) -> Suspect:
        """An earlier audit's suspect, with its clips and its class under the names that they have now."""
        labels = {each.name: each.label for each in members if each.label != NONE}
        names = {each.digest: each.name for each in (*members, *halves.everyone) if each.name in labels}
        sources = []
        for source in suspect.sources:
            if (name := names.get(source.digest or self.digests.get(source.name, ""))) is None:
                raise EarmarkError(
                    f"A retest needs the clips and classes of the first audit, and {source.name} is missing."
                )
            sources.append(Source(name, source.where, self.digests[name]))
        return replace(suspect, label=labels[sources[0].name], sources=tuple(sources))

    def _factors(self, halves: Halves) -> Iterator[Suspect]:
        for done, label in enumerate(labels := halves.comparable):
            self.context.progress("Comparing the classes", done, len(labels))
            sides = own_and_others(halves.everyone, label, MEASURED)
            yield from factor_suspects(
                label, *([Parts(self.audited.clip(n)) for n in side] for side in sides)
            )

    def _snippets(self, halves: Halves) -> Iterable[Suspect]:
        audited, half = self.audited, halves.suggesting
        tables = answers_folder(self.context.owner) if self.context.pool.is_local else None
        sample = [(label, name) for label in halves.testable for name in to_explain(half, label)]
        units = (
            audited.asker.unit(
                list[Region],
                partial(snippets_in, audited.model, audited.clip(name), label, self.seed, tables),
                ["snippets", audited.clip(name).digest, audited.targets[label].index, self.seed, _METHOD],
                audited.clip(name),
            )
            for label, name in sample
        )
        sources: dict[str, list[Source]] = {label: [] for label in halves.testable}
        failed = set()
        for (label, name), regions in self._each(
            sample, units, "Explaining a sample of each class", audited.pool
        ):
            if isinstance(regions, Failed):
                self.failures.setdefault("Some clips could not be explained.", str(regions.error))
                failed.add(label)
            else:
                sources[label] += [Source(name, each) for each in regions]
        for label, found in sources.items():
            if len(found) < 2 and label in failed:
                self.untested.add((label, SNIPPET))
            yield from snippet_suspects(audited, found, half, label)

    def _test(self, suspects: Sequence[Suspect], halves: Halves, stage: str) -> list[Tested]:
        suspects = [
            replace(each, sources=tuple(replace(s, digest=self.digests[s.name]) for s in each.sources))
            for each in suspects
        ]
        suspects = list({each.key: each for each in reversed(suspects)}.values())[::-1]
        around = cache(lambda label: halves.around(label, USUAL_CLIPS))

        units = (Unit(partial(confirm, s, self.audited, around(s.label), self.seed)) for s in suspects)
        findings = []
        for suspect, found in self._each(suspects, units, stage, IN_PROCESS):
            if isinstance(found, Failed):
                self.failures.setdefault(f"A suspect ({suspect.kind}) could not be tested.", str(found.error))
                self.untested.add((suspect.label, suspect.kind))
            else:
                findings.append(found)
        return findings

    def _each(
        self, steps: Sequence[S], units: Iterable[Unit[T]], stage: str, pool: Pool
    ) -> Iterator[tuple[S, T | Failed]]:
        counter = Counting(self.context.progress, stage, len(steps))
        return zip(counter.through(steps), run_units(units, pool, counter.hold), strict=True)
