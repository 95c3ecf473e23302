"""A fine-tuning's state after an epoch, in one file, so that a killed run goes on."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import safetensors
import safetensors.torch
import torch

from ..storage.documents import from_plain
from ..storage.files import write_atomic

_FORMAT = {"format": "earmark.checkpoint", "version": "2"}
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


@dataclass
class State:
    """A fine-tuning so far. `wers` are validation WERs from epoch 0 on, and `best` had the lowest."""

    weights: dict[str, torch.nn.Parameter]
    optimizer: torch.optim.Optimizer
    wers: list[float]
    best: dict[str, torch.Tensor]

    def save(self, path: Path) -> None:
        tensors = {f"best/{name}": value for name, value in self.best.items()}
        for name, weight in self.weights.items():
            tensors[f"now/{name}"] = weight.detach()
            tensors |= {f"{key}/{name}": value for key, value in self.optimizer.state.get(weight, {}).items()}
        on_host = {name: value.cpu().contiguous() for name, value in tensors.items()}
        wers = json.dumps(self.wers)
        about = _FORMAT | {"wers": wers, "checksum": _checksum(on_host, wers)}
        write_atomic(path, safetensors.torch.save(on_host, about))

    def restore(self, path: Path) -> None:
        """Resume from a checkpoint. If the file is missing, damaged or another model's, nothing changes."""
        try:
            with safetensors.safe_open(path, "pt") as file:
                about = file.metadata() or {}
            saved = safetensors.torch.load(path.read_bytes())
            wers = from_plain(json.loads(about["wers"]), list[float])
            shapes = [
                (saved[f"{part}/{name}"].shape, weight.shape)
                for part in ("now", "best")
                for name, weight in self.weights.items()
            ]
        except (OSError, KeyError, ValueError, safetensors.SafetensorError):
            return
        is_whole = _FORMAT.items() <= about.items() and about.get("checksum") == _checksum(
            saved, about["wers"]
        )
        if not is_whole or any(theirs != ours for theirs, ours in shapes):
            return
        moments = {}
        for number, (name, weight) in enumerate(self.weights.items()):
            weight.data.copy_(saved[f"now/{name}"])
            if f"step/{name}" in saved:
                moments[number] = {key: saved[f"{key}/{name}"] for key in _MOMENTS}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        self.best = {name: saved[f"best/{name}"] for name in self.weights}
        self.wers = wers


def _checksum(tensors: dict[str, torch.Tensor], wers: str) -> str:
    checksum = hashlib.sha256(wers.encode())
    for name in sorted(tensors):
        checksum.update(name.encode() + tensors[name].numpy().tobytes())
    return checksum.hexdigest()
