"""Errors that a user can act on. Their messages name the cause and say what to do."""

import importlib
from types import ModuleType


class EarmarkError(Exception):
    """A problem with the user's input or set-up, shown without a traceback."""


class Cancelled(EarmarkError):
    """Raised by a progress callback to stop the work that called it."""


def import_extra(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise EarmarkError(
            f"{purpose} needs the '{extra}' extra. In Earmark's folder, run: pip install \".[{extra}]\""
        ) from error
