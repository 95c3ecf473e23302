"""An audit beside an earlier one: the findings that are new or gone, and the classes that got worse."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..audio.regions import Region
from ..comparison import Change, Comparison, State, lost_classes, unanswered, undecidable
from ..stats import BY_CHANCE, paired_p
from ..tables.sheet import first_few
from .data.result import DataAudit
from .model.result import SNIPPET, SPECTRUM, Answer, Audit, Finding, Mark, Source
from .reading import reading_differences

_EXPECTED = "It is marked expected."
_OVERLAP = "though the two intervals overlap."


@dataclass(frozen=True)
class AuditChange(Change):
    """With its class, and the kind of finding or of figure."""

    label: str = ""
    kind: str = ""


def compare_audits(old: Audit, new: Audit) -> Comparison:
    """A finding's figure is its effect. Classes are compared on the clips that both audits scored."""
    by_sound = old.knows_sounds and new.knows_sounds
    was, now = ({(a.digest if by_sound else a.name, a.label): a for a in each.answers} for each in (old, new))
    shared = [(was[key], now[key]) for key in was if key in now]
    lost = [
        each
        for key, each in was.items()
        if key not in now and (each.digest in new.unanswered or each.name in new.skipped)
    ]
    changes = [*_of_findings(old, new), *unanswered(len(lost), len(was))]
    changes += _of_classes(shared, sorted({*old.labels} & {*new.labels}))
    obstacles = [
        *reading_differences(old.model, old.threshold, new.model, new.threshold),
        *lost_classes((label for _, label in was), (a.label for a in [*lost, *(a for a, _ in shared)])),
        *_not_searched(old, new),
    ]
    if not any(each.fails for each in changes) and any(a.is_right > b.is_right for a, b in shared):
        obstacles += undecidable([a.heard for a, _ in shared], [b.heard for _, b in shared])
    notes = []
    if len(shared) < max(len(was), len(now)):
        notes.append(
            f"The audits share {len(shared):,} labelled clips, of the baseline's {len(was):,} "
            f"and this one's {len(now):,}. Misses and false accepts are compared on those alone."
            + " The older audit knows its clips only by their names."
            * (old.knows_sounds != new.knows_sounds)
        )
    if old.is_retest:
        notes.append("The baseline is a retest, which looked for nothing new.")
    if any(each.reasons is None for each in old.tested):
        notes.append(
            "An earlier version made the baseline, with fewer tests. A finding may be new only to those: "
            "audit the earlier model again."
        )
    return Comparison(changes, notes, obstacles)


def _not_searched(old: Audit, new: Audit) -> Iterator[str]:
    """Where a new shortcut would have gone unseen."""
    if new.is_retest:
        yield "This is a retest, which looks for nothing new. Run a full audit."
        return
    compared, comparing = ({each.suspect.label for each in audit.tested} for audit in (old, new))
    dwindled = [
        label
        for label in new.too_few
        if label in old.labels and (label not in old.too_few or label in compared - comparing)
    ]
    if dwindled:
        yield (
            f"There are now too few clips to look for the shortcuts of {first_few(dwindled)}. "
            "Give the same clips as before, or make a new baseline."
        )
    tested = {(each.suspect.label, each.suspect.kind) for each in old.tested}
    # A model that takes only one length fails some tests every time, and so did its baseline.
    is_complete = old.knows_sounds and not old.untested
    if failed := [
        f"{kind} for “{label}”" for label, kind in new.untested if is_complete or (label, kind) in tested
    ]:
        yield (
            f"The model failed on the edited clips that test {first_few(failed)}. "
            "Mend the model, or make a new baseline."
        )


def marks_from(old: Audit, new: Audit) -> dict[str, Mark]:
    """The baseline's marks, for the same findings in the new audit."""
    return {
        finding.suspect.key: mark
        for finding in new.findings
        if (was := _counterpart(finding, new, old)) and (mark := _standing_for(was, old).mark or was.mark)
    }


def _of_findings(old: Audit, new: Audit) -> Iterator[AuditChange]:
    marks = marks_from(old, new) | new.marks
    figures: tuple[float | None, float | None]
    for finding in new.findings:
        was, suspect = _counterpart(finding, new, old), finding.suspect
        figures = was.effect if was else None, finding.effect
        if was and was.confirmed:
            if _is_above(finding, was) or _is_above(was, finding):
                yield AuditChange(
                    _subject(finding), "changed", *figures, False, "", suspect.label, suspect.kind
                )
        elif was and was.best and not _is_above(finding, was):
            note = f"It was not confirmed before, {_OVERLAP}"
            yield AuditChange(
                _subject(finding), "changed", *figures, False, note, suspect.label, suspect.kind
            )
        else:
            fails = marks.get(suspect.key) != "expected"
            note = "" if fails else _EXPECTED
            yield AuditChange(_subject(finding), "new", *figures, fails, note, suspect.label, suspect.kind)
    for finding in old.findings:
        now, suspect = _counterpart(finding, old, new), finding.suspect
        if not (now and now.confirmed):
            figures = finding.effect, now.effect if now else None
            is_marginal = bool(now and now.best and not _is_above(finding, now))
            note = (
                f"It is not confirmed now, {_OVERLAP}" * is_marginal if now else "Nothing suggested it now."
            )
            state: State = "changed" if is_marginal else "gone"
            yield AuditChange(_subject(finding), state, *figures, False, note, suspect.label, suspect.kind)


def _subject(finding: Finding) -> str:
    return f"the effect on “{finding.suspect.label}” of {finding.about}"


def _standing_for(finding: Finding, audit: Audit) -> Finding:
    return next((each for each in audit.tested if each.suspect.key == finding.twin_of), finding)


def _counterpart(finding: Finding, audit: Audit, other: Audit) -> Finding | None:
    """In the other audit: the same finding if it held up there, or else the same suspect."""
    candidates = [each for each in other.tested if _is_same(finding, each)]
    # Two audits may name one cause differently, as a hum and as something in the background.
    candidates += [
        each
        for twin in audit.twins_of(finding)
        for each in other.findings
        if _is_same(twin, each) and (each.reasons is None or each.is_suspicious == finding.is_suspicious)
    ]
    if finding.suspect.kind == SNIPPET and not finding.is_suspicious:
        # Two searches seldom cut a class's own sound into the same groups.
        candidates += [
            each
            for each in other.tested
            if (each.suspect.label, each.suspect.kind) == (finding.suspect.label, SNIPPET)
            if not each.is_suspicious and not _is_above(finding, each)
        ]
    return min(candidates, key=lambda each: not each.confirmed, default=None)


def _is_above(finding: Finding, other: Finding) -> bool:
    return bool(finding.best and (not other.best or finding.best.low > other.best.high))


def _is_same(finding: Finding, other: Finding) -> bool:
    ours, theirs = finding.suspect, other.suspect
    if (ours.label, ours.kind, ours.trait) != (theirs.label, theirs.kind, theirs.trait):
        return False
    # A class's own sound, however it is marked, is no excuse for a shortcut of the same kind.
    is_judged = other.confirmed and None not in (finding.reasons, other.reasons)
    agree = not is_judged or finding.is_suspicious == other.is_suspicious
    if ours.kind != SNIPPET:
        return (ours.sign == theirs.sign or ours.kind == SPECTRUM) and (
            agree or not (_is_above(finding, other) or _is_above(other, finding))
        )
    shared = [
        any(_overlap(one.where, each.where) for each in theirs.sources if _is_one_clip(each, one))
        for one in ours.sources
        if any(_is_one_clip(each, one) for each in theirs.sources)
    ]
    is_there = 2 * sum(shared) > len(shared)
    is_alike = bool(ours.timbre) and (ours.timbre == theirs.timbre or finding.timbre == other.timbre)
    return (agree and (is_there or is_alike)) or (is_there and len(shared) > 2)


def _is_one_clip(one: Source, other: Source) -> bool:
    return one.digest == other.digest if one.digest and other.digest else one.name == other.name


def _overlap(one: Region | None, other: Region | None) -> bool:
    if not (one and other):
        return False
    shortest = min(one.end - one.start, other.end - other.start)
    return min(one.end, other.end) - max(one.start, other.start) >= shortest / 2


def _of_classes(shared: Sequence[tuple[Answer, Answer]], labels: Sequence[str]) -> Iterator[AuditChange]:
    """Recall and false accepts, and the accuracy, which shows a loss spread over many classes."""
    if not shared:
        return

    def is_right(answer: Answer, label: str, kind: str) -> float:
        if kind == "accuracy":
            return answer.is_right
        if kind == "recall":
            return label in answer.heard if answer.label == label else np.nan
        return np.nan if label in (answer.label, *answer.also) else label not in answer.heard

    figures = [("", "accuracy"), *((label, kind) for label in labels for kind in ("recall", "false accepts"))]
    rights = np.array(
        [[[is_right(a, *figure) for figure in figures] for a in pair] for pair in shared], float
    )
    losses = rights[:, 0] - rights[:, 1]
    chances = paired_p(np.nan_to_num(losses))[0]
    for column, (label, kind) in enumerate(figures):
        were, are = rights[~np.isnan(losses[:, column]), :, column].T.tolist()
        if sum(were) != sum(are):
            before, after = (abs((kind == "false accepts") - sum(each) / len(each)) for each in (were, are))
            fails = bool(chances[column] <= BY_CHANCE)
            is_doubtful = not fails and sum(are) < sum(were)
            note = "It could be chance." * is_doubtful
            subject = f"the {kind} of “{label}”" if label else "the accuracy"
            yield AuditChange(subject, "changed", before, after, fails, note, label, kind)


def compare_data_audits(old: DataAudit, new: DataAudit) -> Comparison:
    """A giveaway's figure is its AUC. A copy or a speaker that leaks for the first time is new too."""
    before, after = ({(g.label, g.kind, g.column): g for g in audit.tested} for audit in (old, new))
    changes: list[Change] = []
    for key, each in (before | after).items():
        was, now, label, about = before.get(key), after.get(key), each.label, each.about
        if (is_there := bool(now and now.confirmed)) != bool(was and was.confirmed):
            figures = was.auc if was else None, now.auc if now else None
            subject = f"the AUC for “{label}” from {about}"
            state: State = "new" if is_there else "gone"
            changes.append(AuditChange(subject, state, *figures, is_there, "", label, each.kind))
    by_sound = all(each.digests for each in (*old.copies, *new.copies))
    copies = [
        {
            key: name
            for each in audit.leaking_copies
            for key, name in zip(each.digests if by_sound else each.names, each.names, strict=True)
        }
        for audit in (old, new)
    ]
    speakers = [{name: name for name in audit.leaking_speakers} for audit in (old, new)]
    for kind, (leaked, leaking) in (("clips", copies), ("speakers", speakers)):
        subject = f"{kind} that are in several splits"
        if added := sorted(leaking[key] for key in leaking.keys() - leaked):
            changes.append(AuditChange(subject, "new", None, None, True, f"{first_few(added)}.", "", "leak"))
        if removed := sorted(leaked[key] for key in leaked.keys() - leaking):
            changes.append(
                AuditChange(subject, "gone", None, None, False, f"{first_few(removed)}.", "", "leak")
            )
    return Comparison(changes, obstacles=list(_not_checked(old, new)))


def _not_checked(old: DataAudit, new: DataAudit) -> Iterator[str]:
    """The clips may change, since that is what this gate is for. But what was checked must still be."""
    checked, checking = ({*audit.clips} - {*audit.too_few} for audit in (old, new))
    if lost := sorted(checked - checking):
        yield (
            f"The baseline checked {first_few(lost)}, of which too few clips could be used now. "
            "Bring them back, or make a new baseline."
        )
    elif not (checking or new.split_column):
        yield "No class has enough clips to be checked, and there are no splits to leak. Add clips."
    had_speakers = old.names_speakers or old.speakers_apart or old.leaking_speakers
    unnamed = {
        "splits": old.split_column and not new.split_column,
        "speakers": had_speakers and new.names_speakers is False,
    }
    for what in filter(unnamed.get, unnamed):
        yield f"The baseline's clips named their {what}, and these do not. Name them, or make a new baseline."
