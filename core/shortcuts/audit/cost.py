"""How long an audit will take, from one timed clip."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

from ...corpora.clip_folder import FolderSource, read_clip_folder
from ...errors import EarmarkError
from ...explain.cost import seconds_per_query
from ...models.classifier import Classifier
from .halves import FEWEST
from .snippets import EXPLAINED, queries_for
from .subject import heard_clip

_TESTS_A_CLASS = 200  # clips scored
_CLIPS_TRIED = 20
_SECONDS_A_CLASS, _SECONDS_A_CLIP = 2.0, 0.01  # besides the model's


def estimate_seconds(source: FolderSource, model: Classifier) -> float | None:
    listed = read_clip_folder(source).clips
    classes = sum(count >= 2 * FEWEST for count in Counter(each.label for each in listed).values())
    for each in listed[:_CLIPS_TRIED]:
        with suppress(EarmarkError):  # the audit itself says what is wrong with a clip
            clip = heard_clip(model, Path(source.folder), each.name)
            queries = len(listed) + classes * (EXPLAINED * queries_for(clip.seconds) + _TESTS_A_CLASS)
            return (
                queries * seconds_per_query(clip, model)
                + classes * _SECONDS_A_CLASS
                + len(listed) * _SECONDS_A_CLIP
            )
    return None
