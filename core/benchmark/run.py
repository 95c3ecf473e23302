"""Runs a plan. Queries and each clip's figures are saved as they come, so a stopped run goes on."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

from ..audio.labels import listing
from ..audio.loudness import levels
from ..corpora.shelf import Shelf
from ..errors import EarmarkError
from ..explain.explainer import explain_clip
from ..explain.library import tables_folder
from ..explain.segments import Segments
from ..explain.settings import AUTO, Settings
from ..models.classifier import Classifier
from ..models.sources import local_path
from ..models.trained import is_trained_folder, read_card
from ..progress import Progress, no_progress
from ..storage.files import digest_of
from ..storage.workspace import LOCAL_OWNER
from .cases import why_skipped
from .measures import Subject, measure, measure_curve
from .parts import render
from .plan import Plan
from .result import Run, ScoredClip, run_path, runs_folder, save_clip, save_run, saved_clip
from .selection import Chosen, dataset_deviation, select
from .tasks import build

_SAVES = 25  # in a long run: each one writes every clip so far


def run_benchmark(
    plan: Plan,
    *,
    owner: str = LOCAL_OWNER,
    progress: Progress = no_progress,
    on_saved: Callable[[Run], None] | None = None,
) -> Run:
    """The run is kept at `run_path(plan, owner)`, and grows there."""
    shelf = Shelf(plan.data)
    progress("Preparing the task", 0, 1)
    material = build(plan, shelf, progress)
    chosen, skipped = select(material, plan, shelf, progress)
    notes = [*material.notes, *_shortfalls(plan, chosen)]
    if not chosen:
        raise EarmarkError(" ".join(["No clip can be scored.", *why_skipped(skipped), *material.notes]))
    noise_std = dataset_deviation(material, shelf) if "noise" in plan.fills else None
    clips: list[ScoredClip] = []
    run = Run(plan, material.about, len(chosen), clips, skipped, notes, *_accuracy(material.model))
    per_clip = _random_masks_per_clip(plan)

    def report(done: int) -> None:
        if per_clip:
            progress("Querying the model", len(clips) * per_clip + done, len(chosen) * per_clip)
        else:
            progress("Explaining clips", len(clips), len(chosen))

    for each in chosen:
        subject = Subject(
            render(each.case.parts, shelf, each.case.name), material.model, each.target, each.truth
        )
        scored = _scored(subject, plan, noise_std, owner, report)
        clips.append(replace(scored, name=each.case.name, parts=each.case.parts))
        if len(clips) == len(chosen) or len(clips) % (len(chosen) // _SAVES + 1) == 0:
            save_run(run, run_path(plan, owner))
            if on_saved:
                on_saved(run)
    return run


def _scored(
    subject: Subject, plan: Plan, noise_std: float | None, owner: str, report: Callable[[int], None]
) -> ScoredClip:
    by_fill = [plan.settings("rf", fill, noise_std) for fill in plan.fills]
    scored = _by_random_masks(subject, plan.paper_methods, by_fill, owner, report)
    if AUTO not in plan.methods:
        return scored
    tables, settings = tables_folder(owner), plan.settings(AUTO, AUTO)
    result = explain_clip(
        subject.model.heard(subject.clip),
        subject.model,
        settings,
        target=subject.target,
        tables=tables,
        progress=lambda *_: report(_random_masks_per_clip(plan)),
    )
    result = replace(result, clip_digest=subject.clip.digest)
    scores = [measure_curve(subject, result, each, tables) for each in by_fill]
    return replace(scored, scores=[*scored.scores, *scores], explanations=[*scored.explanations, result])


def _random_masks_per_clip(plan: Plan) -> int:
    return plan.queries * len(plan.fills) if plan.paper_methods else 0


def _by_random_masks(
    subject: Subject,
    methods: Sequence[str],
    by_fill: list[Settings],
    owner: str,
    report: Callable[[int], None],
) -> ScoredClip:
    """Kept, since the forests take seconds to refit."""
    identity = [
        subject.clip.digest,
        asdict(subject.model.spec),
        # A Python file may load other weights and keep its fingerprint.
        subject.model.logits(subject.clip).astype(float).round(3).tolist(),
        subject.target,
        [asdict(region) for region in subject.truth],
        [
            {method: asdict(replace(each, method=method)) for method in methods} or asdict(each)
            for each in by_fill
        ],
    ]
    path = runs_folder(owner) / "clips" / f"{digest_of(identity)}.json"
    if earlier := saved_clip(path):
        return earlier
    scores, explanations = [], []
    for at, settings in enumerate(by_fill):

        def on_queries(done: int, before: int = at * settings.queries) -> None:
            report(before + done)

        found = measure(subject, settings, methods, tables_folder(owner), on_queries)
        scores += found[0]
        explanations += found[1]
    heard = subject.model.heard(subject.clip)
    length = Segments.of(len(heard.samples), heard.rate, by_fill[0].segment_seconds).length
    scored = ScoredClip("", (), subject.truth, levels(heard.samples, length).tolist(), scores, explanations)
    save_clip(scored, path)
    return scored


def _shortfalls(plan: Plan, chosen: Sequence[Chosen]) -> list[str]:
    notes = []
    if late := [each.case.name for each in chosen if each.late]:
        notes.append(
            f"Labels reach beyond the end of the audio explained in {listing(late)}. The parts within it "
            "count. Check that the times are in seconds and belong to these clips."
        )
    if plan.most_clips and len(chosen) < plan.most_clips:
        notes.append(f"Only {len(chosen)} of the {plan.most_clips} clips asked for could be scored.")
    return notes


def _accuracy(model: Classifier) -> tuple[float | None, int]:
    folder = local_path(model.spec.source)
    if not (folder and is_trained_folder(folder)):
        return None, 0
    card = read_card(folder)
    return card.get("test_accuracy"), card.get("clips", {}).get("test", 0)
