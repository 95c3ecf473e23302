"""How slow work reports on itself without knowing who listens."""

from collections.abc import Callable

# (stage, done, total). It may raise errors.Cancelled.
Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    """Ignore progress."""
