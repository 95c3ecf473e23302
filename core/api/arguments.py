"""Arguments that may be one thing or several."""

from collections.abc import Iterable
from typing import Any


def several(given: Any) -> tuple[Any, ...]:
    """The items of a collection, or else the one thing."""
    is_one = isinstance(given, str) or callable(given) or not isinstance(given, Iterable)
    return (given,) if is_one else tuple(given)
