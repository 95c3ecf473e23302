"""One clip of a run as a unit: all its curves and figures."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ..audio.loudness import levels
from ..explain.explainer import explain_clip
from ..explain.segments import Segments
from ..explain.settings import AUTO
from ..progress import Progress
from ..storage.files import digest_of
from ..units import Unit
from .measures import Subject, measure, measure_curve
from .plan import Plan
from .result import ScoredClip, save_clip, saved_clip


def clip_unit(
    subject: Subject, plan: Plan, noise_std: float | None, kept: Path, tables: Path | None
) -> Unit[ScoredClip]:
    """The result is `kept` in that folder, since the forests take seconds to refit."""
    identity = [
        subject.clip.digest,
        asdict(subject.model.spec),
        # A Python file may load other weights and keep its fingerprint.
        subject.model.logits(subject.clip).astype(float).round(3).tolist(),
        subject.target,
        [asdict(region) for region in subject.truth],
        [asdict(plan.settings("rf", fill, noise_std)) for fill in plan.fills],
        plan.methods,
    ]
    path = kept / f"{digest_of(identity)}.json"
    work = partial(_scored, subject, plan, noise_std, tables)
    return Unit(work, partial(saved_clip, path), partial(save_clip, path=path))


def random_masks_per_clip(plan: Plan) -> int:
    return plan.queries * len(plan.fills) if plan.paper_methods else 0


def _scored(
    subject: Subject, plan: Plan, noise_std: float | None, tables: Path | None, progress: Progress
) -> ScoredClip:
    by_fill, total = (
        [plan.settings("rf", fill, noise_std) for fill in plan.fills],
        random_masks_per_clip(plan),
    )
    heard, scores, explanations = subject.model.heard(subject.clip), [], []
    with _somewhere(tables) as folder:
        for at, settings in enumerate(by_fill):

            def on_queries(done: int, before: int = at * settings.queries) -> None:
                progress("Querying the model", before + done, total)

            found = measure(subject, settings, plan.paper_methods, folder, on_queries)
            scores += found[0]
            explanations += found[1]
        if AUTO in plan.methods:
            result = explain_clip(
                heard,
                subject.model,
                plan.settings(AUTO, AUTO),
                target=subject.target,
                tables=folder,
                progress=lambda stage, *_: progress(stage, total, total),
            )
            explanations.append(replace(result, clip_digest=subject.clip.digest))
            scores += [measure_curve(subject, explanations[-1], each, folder) for each in by_fill]
    length = Segments.of(len(heard.samples), heard.rate, plan.segment_seconds).length
    return ScoredClip("", (), subject.truth, levels(heard.samples, length).tolist(), scores, explanations)


@contextmanager
def _somewhere(tables: Path | None) -> Iterator[Path]:
    """The methods share their queries through the tables, on a worker too."""
    with TemporaryDirectory(prefix="earmark-") as scratch:
        yield tables or Path(scratch)
