"""What the user has given the page, remembered apart for the example and for their own sentences."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from core.prioritize import example
from core.prioritize.inputs import Source, source_at

from ..memory import memorize, recall


@dataclass(frozen=True)
class Project:
    """`rival` is a second recognizer's results. `purposes` says why each id went into a downloaded script."""

    is_example: bool
    texts: Source | None = None
    results: list[Source] = field(default_factory=list)
    rival: Source | None = None
    recordings: list[str] = field(default_factory=list)
    pinned: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    purposes: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return "example" if self.is_example else "own"

    def change(self, **changes: Any) -> None:
        stored = asdict(_stored(self.is_example))
        memorize(f"prioritize_project_{self.name}", stored | changes)

    def add_results(self, source: Source) -> None:
        earlier = _stored(self.is_example).results
        self.change(results=[*(each for each in earlier if each["path"] != source["path"]), source])

    def reset(self) -> None:
        memorize(f"prioritize_project_{self.name}", {})


def open_project(is_example: bool) -> Project:
    project = _stored(is_example)
    if not is_example:
        return project
    # The example's own paths are never remembered: they move with the installation.
    return replace(
        project,
        texts=source_at(example.TEXTS),
        results=[source_at(example.SEED), *project.results],
        rival=source_at(example.SECOND_RESULTS),
    )


def _stored(is_example: bool) -> Project:
    stored = recall(f"prioritize_project_{Project(is_example).name}", {})
    return Project(**stored | {"is_example": is_example})
