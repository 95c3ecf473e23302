"""The table of tasks. A builder is `function(plan, corpora, progress) -> Material`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...audio.labels import listing
from ...corpora.clip_reader import read_clips
from ...errors import EarmarkError
from ..plan import OWN, Plan


@dataclass(frozen=True)
class Task:
    """A benchmark task. `builder` is `module.function`, and `downloads` bring its test clips' audio.

    `paper` has the AUCs of Bolaños et al. by method and fill. For a `stand_in` they are of other audio.
    `options` are the fields of a plan that only some tasks use, and this one does.
    """

    title: str
    question: str
    builder: str
    downloads: tuple[str, ...] = ()
    paper: dict[tuple[str, str], float] = field(default_factory=dict)
    stand_in: bool = False
    demo: str = ""
    options: tuple[str, ...] = ()


def _paper(*aucs: float) -> dict[tuple[str, str], float]:
    """The paper's AUCs by method and fill, as read from the authors' plots to about 0.01."""
    curves = [(method, fill) for method in ("rf", "lr", "shap") for fill in ("noise", "zeros")]
    return dict(zip(curves, aucs, strict=True))


_ON_AUDIOSET = {
    "Speech": _paper(0.85, 0.88, 0.77, 0.78, 0.72, 0.72),
    "Music": _paper(0.83, 0.85, 0.71, 0.74, 0.66, 0.69),
    "Dog": _paper(0.74, 0.78, 0.66, 0.66, 0.61, 0.63),
}
_WHEN = {
    "Speech": "When does someone speak?",
    "Music": "When does music play?",
    "Dog": "When does a dog bark?",
}
_SOUNDSCAPE_AUDIO = ("librispeech-test-clean", "esc50", "music")

TASKS = {
    "drums": Task(
        "Drums",
        "Where are the kicks that the model counted?",
        "drums.build",
        paper=_paper(0.89, 0.78, 0.82, 0.79, 0.78, 0.73),
        demo="drums-3",
        options=("backbone", "one_shots"),
    ),
    "keyword": Task(
        "Keyword",
        "When is the word said?",
        "keyword.build",
        ("librispeech-test-clean",),
        _paper(*[0.99] * 6),  # the paper says "0.99 or more"
        demo="speech-boat",
        options=("backbone", "word", "truth", "columns"),
    ),
    **{
        label.lower(): Task(
            label,
            _WHEN[label],
            "soundscapes.build",
            _SOUNDSCAPE_AUDIO,
            paper,
            True,
            f"scene-{label.lower()}",
            ("backbone",),
        )
        for label, paper in _ON_AUDIOSET.items()
    },
    "overlap": Task(
        "Overlapping sounds",
        "When does the event sound, under speech or noise that is as loud?",
        "overlap.build",
        ("librispeech-test-clean", "esc50"),
        demo="scene-dog",
        options=("backbone",),
    ),
    "meetings": Task(
        "Meetings", "When does someone speak in a real meeting?", "recordings.meetings", options=("backbone",)
    ),
    "birds": Task(
        "Birds", "When does the bird call?", "recordings.birds", options=("truth_labels", "columns")
    ),
    **{
        f"audioset-{label.lower()}": Task(
            f"AudioSet {label}", _WHEN[label], "recordings.audioset", paper=paper, options=("truth",)
        )
        for label, paper in _ON_AUDIOSET.items()
    },
    OWN: Task(
        "My own clips",
        "Does the curve mark the labelled regions?",
        "recordings.own",
        options=("truth", "truth_labels", "columns"),
    ),
}
ALL = "all"
NAMED_TASKS = [name for name in TASKS if name != OWN]
RECORDED_RUNS = {
    **{name: TASKS[name].title for name in ("drums", "keyword", "speech", "music", "dog", "meetings")},
    "drums-synthetic": "Synthetic drums",
    **{f"yamnet-{label.lower()}": f"YAMNet: {label}" for label in _ON_AUDIOSET},
    "silero-meetings": "Silero: Meetings",
    "birdnet-birds": "BirdNET: Birds",
}


class MissingAudio(EarmarkError):
    """A task's corpus is not on this machine."""


def plans_for(sources: Sequence[str | Path], **options: Any) -> list[Plan]:
    """A plan for each task that is named, or one for the user's own files and folders.

    `options` are a plan's fields. The paths among them must exist, and become absolute.
    """
    names = [each.lower() if isinstance(each, str) else "" for each in sources]
    are_tasks = set(names) <= {*NAMED_TASKS, ALL}
    absent = [each for each in sources if not Path(each).expanduser().exists()]
    if absent and not are_tasks:
        odd = next((each for each in absent if str(each).lower() not in (*NAMED_TASKS, ALL)), absent[0])
        raise EarmarkError(
            f"{str(odd)!r} is neither a folder nor a task. The tasks are {', '.join(NAMED_TASKS)}."
        )
    options |= {name: _absolute(options.get(name) or ()) for name in ("data", "truth")}
    if one_shots := options.get("one_shots"):
        (options["one_shots"],) = _absolute([one_shots])
    if not (names and are_tasks) or (not absent and options["truth"] and options.get("model")):
        return [Plan(OWN, audio=_absolute(sources), **options)]
    return [Plan(name, **options) for name in (NAMED_TASKS if ALL in names else dict.fromkeys(names))]


def _absolute(given: Sequence[str | Path]) -> tuple[str, ...]:
    paths = [Path(each).expanduser() for each in given]
    if absent := [path for path in paths if not path.exists()]:
        raise EarmarkError(f"There is no file or folder {absent[0]}.")
    return tuple(str(path.resolve()) for path in paths)


def paper_values(plan: Plan) -> dict[tuple[str, str], float]:
    """The paper's AUCs for a plan's task, or none if the plan departs from that task."""
    return {} if plan.model or plan.word != Plan.word else TASKS[plan.task].paper


def unused_options(plans: Sequence[Plan]) -> list[str]:
    """The options that were set, and that none of these plans' tasks uses."""
    special = {name for task in TASKS.values() for name in task.options}
    used = {name for plan in plans for name in TASKS[plan.task].options} - (
        {"backbone"} if plans[0].model else set()
    )
    ignored = (special - used) | ({"target"} if all(plan.task == "drums" for plan in plans) else set())
    return [name for name in plans[0].changes if name in ignored]


def clip_names(plan: Plan) -> dict[Path, str]:
    """The user's own clips, each with the shortest name that tells it from the others."""
    names: dict[Path, str] = {}
    if gone := [Path(each).name for each in (*plan.audio, *plan.truth) if not Path(each).exists()]:
        raise EarmarkError(f"These are no longer there: {listing(gone)}. Give them again, or leave them out.")
    for source in map(Path, plan.audio):
        found = read_clips(source, "unused")
        names |= {found.folder / each.name: each.name for each in found.clips}
    repeats = Counter(names.values())
    return {path: name if repeats[name] == 1 else str(path) for path, name in names.items()}
