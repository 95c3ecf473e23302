"""The Explain page's work, as a worker does it."""


def run_explanation() -> None: ...
