"""Units whose results are kept, each in a small document, so that work is not done twice."""

from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from ..errors import EarmarkError
from ..units import Unit, Work
from .files import read_document, write_document

T = TypeVar("T")


def kept_unit(work: Work[T], path: Path | None, kind: tuple[str, int], key: str = "value") -> Unit[T]:
    """`work` gives plain data. A file that cannot be read only costs the work again."""
    if path is None:
        return Unit(work)

    def load() -> Any:
        with suppress(EarmarkError, KeyError):
            return read_document(path, *kind)[key]
        return None

    return Unit(work, load, lambda value: write_document(path, *kind, {key: value}))
