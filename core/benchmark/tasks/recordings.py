"""Tasks on recordings that people have labelled: the user's own, birds, meetings and AudioSet."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ...audio.labels import (
    LabelSet,
    label_names,
    labels_for_class,
    listing,
    plain_label,
    read_label_set,
    read_labels,
)
from ...audio.regions import Region, merged
from ...corpora.layouts import audioset_regions, match_segments
from ...corpora.local import Corpora, passed_over
from ...errors import EarmarkError
from ...explain.request import loaded
from ...models.classifier import Classifier
from ...models.sources import SUGGESTED
from ...models.target import find_class
from ...progress import Progress
from ...tables.sheet import count_of
from ..mixing import SECONDS, Part
from ..plan import Plan
from ..result import Skipped
from ..selection import Case, Material, Truths, named_or
from . import MissingAudio, clip_names
from .soundscapes import detector

_Classes = dict[str, str | None]


def own(plan: Plan, corpora: Corpora, progress: Progress) -> Material:
    if not (plan.model and plan.truth):
        raise EarmarkError("To benchmark your own clips, give their labels with --truth, and a --model.")
    names = clip_names(plan)
    labels = read_label_set(list(names), [Path(source) for source in plan.truth], plan.picked_columns)
    for folder in (Path(each) for each in plan.audio if each not in plan.truth):
        labels.notes += passed_over(folder, [*names, *map(Path, plan.truth)]) if folder.is_dir() else []
    parts = {path: (name, Part("", str(path))) for path, name in names.items()}
    return _labelled(parts, labels, loaded(plan.model), plan, f"Your own {count_of(len(names), 'clip')}")


def birds(plan: Plan, corpora: Corpora, progress: Progress) -> Material:
    files = corpora.files("birds")
    if not (files and plan.model):
        raise MissingAudio(
            "Birds need a --model, such as BirdNET's .tflite file, and --data with a folder birds/ that "
            "holds recordings and their Raven tables."
        )
    labels = read_label_set(list(files.values()), corpora.folders("birds"), plan.picked_columns)
    parts = {path: (name, Part("birds", name)) for name, path in files.items()}
    return _labelled(parts, labels, loaded(plan.model), plan, "Real recordings of birds")


def meetings(plan: Plan, corpora: Corpora, progress: Progress) -> Material:
    files = corpora.files("ami")
    turns = [path for folder in corpora.folders("ami") for path in sorted(folder.rglob("*.rttm"))]
    labels = read_label_set(list(files.values()), turns)
    if not labels.regions:
        raise MissingAudio(
            "Meetings need --data with a folder ami/ that holds recordings and their .rttm files."
        )
    cases = []
    for name, path in files.items():
        speech = merged(labels.regions.get(path, []))
        for start in (np.arange(corpora.sound("ami", name).seconds // SECONDS) * SECONDS).tolist():
            if truth := _within(speech, start, start + SECONDS):
                parts = [Part("ami", name, start, start + SECONDS)]
                cases.append(Case(f"{name}-{start:g}s", parts, {plan.target or "speech": truth}))
    order = np.random.default_rng(plan.seed).permutation(len(cases))
    about = (
        f"{SECONDS:g} s windows of AMI meetings (Carletta et al.), with the corpus's speaker turns as truth."
    )
    return Material(
        detector(plan, corpora, progress), [cases[row] for row in order], about, notes=labels.notes
    )


def audioset(plan: Plan, corpora: Corpora, progress: Progress) -> Material:
    label, files = plan.task.removeprefix("audioset-").capitalize(), corpora.files("audioset")
    beside = [
        path for folder in corpora.folders("audioset") for path in sorted(folder.rglob("*eval_strong*.tsv"))
    ]
    tables = [Path(path) for path in plan.truth] or [path for path in beside if "framed" not in path.name]
    if not (files and tables):
        raise MissingAudio(
            "AudioSet's audio has no public download. Give --data a folder that holds audioset/, "
            "with the 10 s clips and audioset_eval_strong.tsv."
        )
    segments = {name: regions for table in tables for name, regions in read_labels(table).recordings.items()}
    matched = match_segments(files, segments)
    cases = [
        Case(name, [Part("audioset", name)], {plan.target or label: truth})
        for name, regions in matched.items()
        if (truth := audioset_regions(label, regions))
    ]
    counts = {"clips have no labels": len(files), "labelled segments have no audio": len(segments)}
    notes = [f"{count - len(matched):,} {what}." for what, count in counts.items() if count > len(matched)]
    model = named_or(plan, SUGGESTED)
    assert model
    order = np.random.default_rng(plan.seed).permutation(len(cases))
    about = f"AudioSet clips with strong labels for {label} or its subclasses, in the top half by score."
    return Material(model, [cases[row] for row in order], about, notes=notes, top_half_only=True)


def _labelled(
    parts: Mapping[Path, tuple[str, Part]], labels: LabelSet, model: Classifier, plan: Plan, what: str
) -> Material:
    """Whole files, each with its name, against their labels."""
    present = label_names(region for regions in labels.regions.values() for region in regions)
    classes, notes = _classes_of(present, model.labels or (), plan)
    cases, skipped = [], []
    for path, (name, part) in parts.items():
        if path in labels.ambiguous:
            skipped.append(Skipped(name, "shares its name with another clip", "Give each its own name."))
        elif path not in labels.regions:
            skipped.append(Skipped(name, "not named in the labels"))
        elif truths := _truths(labels.regions[path], classes):
            cases.append(Case(name, [part], truths))
        else:
            skipped.append(Skipped(name, "does not hold the event"))
    if plan.clips:
        cases = [cases[row] for row in np.random.default_rng(plan.seed).permutation(len(cases))]
    which = f"the regions labelled {listing(list(classes))}" if any(classes) else "their marked regions"
    about = f"{what}, with {which} as truth."
    return Material(model, cases, about, skipped, [*labels.notes, *notes])


def _classes_of(present: Sequence[str], classes: Sequence[str], plan: Plan) -> tuple[_Classes, list[str]]:
    """For each label that counts, the class that it marks: None for whichever the model predicts."""
    wanted = {plain_label(label): label for label in plan.truth_labels}
    if present and (missing := wanted.keys() - set(map(plain_label, present))):
        raise EarmarkError(
            f"No region is labelled {wanted[min(missing)]!r}. The labels are {listing(present)}."
        )
    counted = [label for label in present if not wanted or plain_label(label) in wanted]
    target = classes[find_class(classes, plan.target)] if plan.target and classes else plan.target
    named = {label: name for name in ([target] if target else classes) for label in labels_for_class(name)}
    alike: _Classes = {label: named[plain_label(label)] for label in counted if plain_label(label) in named}
    if alike and not (wanted and len(alike) < len(counted)):
        return alike, []
    notes = []
    if len(set(map(plain_label, counted))) > 1 and not wanted:
        notes.append(f"Regions with every label count as truth ({listing(counted)}). Pick those that should.")
    if counted and not target:
        notes.append(
            "The labels are not named like the model's classes, so each clip's predicted class is explained, "
            "right or wrong. Name a target class to leave out the clips that the model gets wrong."
        )
    return dict.fromkeys(counted, target), notes


def _truths(regions: Sequence[Region], classes: _Classes) -> Truths:
    truths: dict[str | None, list[Region]] = {}
    for region in regions:
        if region.label in classes:
            truths.setdefault(classes[region.label], []).append(region)
    return truths


def _within(regions: list[Region], start: float, end: float) -> list[Region]:
    overlapping = (region for region in regions if region.start < end and region.end > start)
    return [
        Region(round(max(region.start, start) - start, 3), round(min(region.end, end) - start, 3), "speech")
        for region in overlapping
    ]
