"""How long a sentence takes to read aloud, from its text alone."""

_SECONDS_PER_WORD = 0.4


def estimate_seconds(text: str) -> float:
    """Always above zero, so that it can divide."""
    return _SECONDS_PER_WORD * max(len(text.split()), 1)
