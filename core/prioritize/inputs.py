"""The files behind a ranking, as plain data from which any process can read the same sentences."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from ..corpora.sentences import Sentences, read_results, read_texts
from .batches import merge_results


class Source(TypedDict):
    """A file or corpus folder, and any columns picked for it by role."""

    path: str
    columns: dict[str, str]


def source_at(path: str | Path) -> Source:
    return {"path": str(path), "columns": {}}


def load_texts(source: Source) -> Sentences:
    return read_texts(source["path"], columns=source["columns"])


def load_results(sources: Sequence[Source], texts: Sentences | None) -> Sentences | None:
    return merge_results(
        [read_results(each["path"], columns=each["columns"], texts=texts) for each in sources]
    )
