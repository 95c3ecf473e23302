"""A task's model: the one that the user named, a bundled one, or a probe trained once and kept."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...models.classifier import Classifier
from ...models.loading import load_model, load_spec
from ...models.trained import is_trained_folder
from ...storage.files import digest_of
from ...storage.workspace import workspace
from ..plan import Plan

DEFAULT_BACKBONE = "whisper-tiny"


def named_or(plan: Plan, bundled: str | None) -> Classifier | None:
    """None if a probe must be trained."""
    if plan.model:
        return load_spec(plan.model)
    return load_model(bundled) if bundled else None


def trained_probe(name: str, plan: Plan, material: Any, train: Callable[[Path, str], Any]) -> Classifier:
    """`train(folder, backbone)` runs unless it has run on this `material`, which is plain data."""
    backbone = plan.backbone or DEFAULT_BACKBONE
    folder = workspace() / "models" / f"{name}-probe-{digest_of([backbone, material])[:8]}"
    if not is_trained_folder(folder):
        train(folder, backbone)
    return load_model(folder)
