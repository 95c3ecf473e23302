"""What is on show, in the dashboard or in a report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...audio.clip import Clip
from ...audio.regions import Region
from ...explain.explanation import DEFAULT_SHARE, Explanation
from ...explain.versions import Version, important_versions, original


@dataclass(frozen=True)
class View:
    """`scores` has the probability of `target` for each version's key, where it is known.

    `signed` draws evidence for and against, in place of importance. `names` replace the curves' own.
    """

    clip: Clip
    versions: Sequence[Version]
    result: Explanation | None = None
    overlays: Sequence[Explanation] = ()
    truth: Sequence[Region] = ()
    target: str = ""
    scores: Mapping[str, float] = field(default_factory=dict)
    share: float = DEFAULT_SHARE
    signed: bool = False
    names: Sequence[str] = ()
    truth_name: str = "Ground truth"

    @property
    def curves(self) -> list[Explanation]:
        return [*([self.result] if self.result else []), *self.overlays]

    @property
    def heard_seconds(self) -> float:
        return float(self.versions[0].segments.edges[-1])


def scored_view(
    clip: Clip,
    result: Explanation,
    logits_of: Callable[[Clip], np.ndarray],
    *,
    truth: Sequence[Region] = (),
    share: float = DEFAULT_SHARE,
) -> View:
    """The original, only its important parts, and the rest, each scored now."""
    masked = important_versions(result, share)
    scores = {
        each.key: result.model.probability(logits_of(each.render(clip)), result.target_index)
        for each in masked
    }
    versions = [original(result.segments), *masked]
    return View(
        clip, versions, result, (), truth, result.target, {"original": result.probability} | scores, share
    )
