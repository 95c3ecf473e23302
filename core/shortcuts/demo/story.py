"""A Story: what became of a design. It is a folder with `story.json`, its sounds and its test clips."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...audio.regions import Region
from ...errors import EarmarkError
from ...explain.explanation import Explanation
from ...models.spec import ModelSpec
from ...storage.files import digest_of, read_document, write_document
from ...storage.workspace import ASSETS, owner_folder
from .design import Design

RECORDED = ASSETS / "clever-hans"
CLEAN, PLANTED = "clean", "planted"  # said of models, and of test clips
_FILE, _KIND, _VERSION = "story.json", "story", 1


@dataclass(frozen=True)
class Score:
    """On the whole test set. `auc` is for the cue's class against the rest, and so is `recall`."""

    auc: float
    recall: float
    accuracy: float


@dataclass(frozen=True)
class Located:
    """How well each method's curve marks the cue in one test clip, under the planted model.

    The clip `is_sampled` at random, or `passes_filter`: only the planted model gets it right.
    """

    name: str
    is_sampled: bool
    passes_filter: bool
    aucs: dict[str, float]


@dataclass(frozen=True)
class Example:
    """A test clip with the cue. By model: its explanation, and the class's probability `without` the cue."""

    cue: Region
    explanations: dict[str, Explanation]
    without: dict[str, float]


@dataclass(frozen=True)
class Story:
    """`scores` are by model, then by test clips. `hosts` are the classes of the clips to paste the cue into.

    `flips` has, by model, the share of other classes' test clips that take the cue's class once it is pasted.
    """

    folder: Path
    design: Design
    about: str
    test_clips: int
    models: dict[str, ModelSpec]
    scores: dict[str, dict[str, Score]]
    flips: dict[str, float]
    located: list[Located]
    examples: list[Example]
    hosts: list[str]

    def sound(self, name: str) -> Path:
        """`cue`, `example-N`, `example-N-without` or `host-CLASS`."""
        return self.folder / "sounds" / f"{name}.flac"

    @property
    def clips(self) -> Path:
        """The test clips with the cue planted, ready to audit."""
        return self.folder / "clips"


def stories_folder(owner: str) -> Path:
    return owner_folder(owner) / "stories"


def story_folder(design: Design, owner: str) -> Path:
    own_cue = Path(design.cue).stat().st_mtime_ns if Path(design.cue).is_file() else None
    return stories_folder(owner) / digest_of([asdict(design), own_cue])


def story_file(folder: Path) -> Path:
    """It is written last, so a folder without it is unfinished."""
    return folder / _FILE


def save_story(story: Story) -> None:
    examples = [
        asdict(each)
        | {"explanations": {model: result.to_dict() for model, result in each.explanations.items()}}
        for each in story.examples
    ]
    body = {name: value for name, value in asdict(story).items() if name != "folder"}
    write_document(story_file(story.folder), _KIND, _VERSION, body | {"examples": examples})


def load_story(folder: Path) -> Story:
    body = read_document(story_file(folder), _KIND, _VERSION)
    try:
        parsed: dict[str, Any] = {
            "design": Design(**body["design"]),
            "models": {name: ModelSpec(**spec) for name, spec in body["models"].items()},
            "scores": {
                model: {clips: Score(**score) for clips, score in scores.items()}
                for model, scores in body["scores"].items()
            },
            "located": [Located(**each) for each in body["located"]],
            "examples": list(map(_example, body["examples"])),
        }
        return Story(folder, **body | parsed)
    except (KeyError, TypeError, ValueError) as error:
        raise EarmarkError(f"{story_file(folder)} is not a whole story: {error!r}.") from error


def _example(data: Mapping[str, Any]) -> Example:
    explanations = {model: Explanation.from_dict(each) for model, each in data["explanations"].items()}
    return Example(Region(**data["cue"]), explanations, data["without"])
