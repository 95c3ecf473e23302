"""Explaining many clips with one model. Each is a unit, so a batch resumes and can run on a cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from ..ask.asker import Asker, answers_folder
from ..audio.clip import Clip
from ..audio.codec import load_audio
from ..corpora.clip_reader import read_clips
from ..errors import EarmarkError
from ..models.sources import short_name
from ..models.target import TargetChoice
from ..progress import Counting, Progress
from ..requests import Context
from ..storage.documents import ResultKind, to_plain
from ..storage.files import digest_of
from ..units import Failed, Unit, run_units
from .explanation import EXPLANATIONS, Explanation
from .request import Audio, Model, loaded
from .settings import Settings

if TYPE_CHECKING:
    import pandas as pd

    from ..models.classifier import Classifier

_COLUMNS = (
    "file",
    "target",
    "value",
    "events",
    "start",
    "end",
    "role",
    "without",
    "alone",
    "warnings",
    "error",
)
_BAND_COLUMNS = ("low_hz", "high_hz")


@dataclass(frozen=True)
class Failure:
    """A file that could not be explained, and why."""

    file: str
    error: str


@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    """Explanations of many clips by one model.

    Attributes
    ----------
    results : tuple of Explanation
        One for each clip that could be explained, in the order given.
    failed : tuple of Failure
        The other clips, each with its `file` and its `error`.
    """

    results: tuple[Explanation, ...]
    failed: tuple[Failure, ...] = ()

    def __repr__(self) -> str:
        return f"<{self.title}>"

    @property
    def key(self) -> str:
        return digest_of([*(each.key for each in self.results), *(each.file for each in self.failed)])

    @property
    def title(self) -> str:
        first, count = self.results[0], len(self.results)
        clips = first.clip_name + (f" and {count - 1:,} more" if count > 1 else "")
        failed = f", {len(self.failed):,} failed" if self.failed else ""
        return f"Explanations of {clips}{failed} · {first.recipe}"

    def to_frame(self) -> "pd.DataFrame":
        """A row for each clip: the model's answer, how many events there are, and the strongest one."""
        import pandas as pd

        rows: list[dict[str, Any]] = [
            {
                "file": each.clip_path or each.clip_name,
                "target": each.explained.name,
                "value": each.probability,
                "events": len(each.events),
                "warnings": " ".join(each.warnings),
                **(to_plain(each.events[0]) if each.events else {}),
            }
            for each in self.results
        ]
        columns = [*_COLUMNS, *(_BAND_COLUMNS if any(each.frequency for each in self.results) else ())]
        return pd.DataFrame([*rows, *to_plain(self.failed)], columns=columns).astype({"events": "Int64"})


BATCHES = ResultKind("explanation-batch", 1, Batch, "Batch", "batches")


@dataclass(frozen=True)
class BatchRequest:
    """Explain `target` in each clip, or in each file of a folder. One that fails does not stop the rest."""

    clips: Sequence[Audio]
    model: Model
    settings: Settings = field(default_factory=Settings)
    target: TargetChoice = field(default_factory=TargetChoice)

    job: ClassVar[str] = "explain-batch"
    result_kind: ClassVar[ResultKind[Batch]] = BATCHES

    def run(self, context: Context) -> Batch:
        found = read_clips(self.clips, "unused")
        named = list(map(found.audio, found.clips))
        context.progress("Loading the model", 0, 1)
        self.target.check((model := loaded(self.model)).spec)
        counting = Counting(
            context.progress, f"Explaining clips with {short_name(model.spec.source)}", len(named)
        )
        units = self._units(named, model, answers_folder(context.owner), context.pool.is_local)
        results, failed = [], [Failure(*each) for each in found.skipped.items()]
        for audio, outcome in zip(
            named, counting.through(run_units(units, context.pool, counting.hold)), strict=True
        ):
            path = None if isinstance(audio, Clip) else str(audio.absolute())
            if isinstance(outcome, Failed):
                failed.append(Failure(path or audio.name, str(outcome.error)))
            else:
                results.append(replace(outcome, clip_name=audio.name, clip_path=path))
        if not results:
            raise EarmarkError(
                failed[0].error if len(failed) == 1 else f"No clip could be explained. {failed[0].error}"
            )
        batch = Batch(tuple(results), tuple(failed))
        if model.spec.fingerprint and all(each.clip_path for each in results):
            for result in results:
                EXPLANATIONS.store(result, context.owner)
            BATCHES.store(batch, context.owner)
        return batch

    def _units(
        self, named: Sequence[Audio], model: "Classifier", tables: Path, is_local: bool
    ) -> Iterator[Unit[Explanation]]:
        """A clip is decoded here, since a cluster's workers may not see these files."""
        asker = Asker(model, tables)
        for audio in named:
            try:
                clip = audio if isinstance(audio, Clip) else load_audio(audio)
            except EarmarkError as error:
                yield Unit(partial(_refuse, str(error)))
                continue
            work = partial(_explain, clip, model, self.settings, self.target, tables if is_local else None)
            yield asker.unit(
                Explanation, work, [clip.digest, clip.notes, model.spec, self.settings, self.target], clip
            )


def _explain(
    clip: Clip,
    model: "Classifier",
    settings: Settings,
    target: TargetChoice,
    tables: Path | None,
    progress: Progress,
) -> Explanation:
    from .explainer import explain_clip

    return explain_clip(clip, model, settings, target=target, tables=tables, progress=progress)


def _refuse(message: str, progress: Progress) -> Explanation:
    raise EarmarkError(message)
