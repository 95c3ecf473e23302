"""ONNX and TFLite files behind one interface: named inputs, named outputs, and what their metadata says."""

import os
import struct
import sys
import threading
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import EarmarkError, import_extra
from .labels import LABEL_SUFFIXES, parse_class_names

_PROVIDERS = ("CUDAExecutionProvider", "CPUExecutionProvider")
_ONNX_TYPES = {"float": "float32", "double": "float64"}
_RATE_KEYS = ("sample_rate", "sampling_rate", "samplerate", "sr")
_LABEL_KEYS = ("labels", "id2label", "classes", "class_names", "names")
_AUDIO_PROPERTIES = 4  # its place among the kinds of content in TFLite's metadata schema


@dataclass(frozen=True)
class Input:
    """One of a graph's inputs. A size of None is free, and `dtype` is numpy's name for its type."""

    name: str
    shape: tuple[int | None, ...]
    dtype: str

    def __str__(self) -> str:
        return f"{self.name} ({self.dtype}, {' × '.join(str(size or 'any') for size in self.shape) or 'one'})"


@dataclass(frozen=True)
class Graph:
    """A model file. `run` gives its outputs in order, and `class_lists` are the names packed inside it."""

    inputs: list[Input]
    run: Callable[[Mapping[str, np.ndarray]], dict[str, Any]]
    sample_rate: int | None = None
    class_lists: list[tuple[str, ...]] = field(default_factory=list)


def open_graph(path: Path) -> Graph:
    is_onnx = path.suffix.lower() == ".onnx"
    try:
        return _open_onnx(path) if is_onnx else _open_tflite(path)
    except EarmarkError:
        raise
    except Exception as error:
        raise EarmarkError(
            f"{path.name} is not a usable {'ONNX' if is_onnx else 'TFLite'} model. "
            f"Export or download it again. ({str(error).strip()})"
        ) from error


def _threads() -> int:
    """As many as torch has been given, where it is in use, and otherwise as many as it would take."""
    if torch := sys.modules.get("torch"):
        return torch.get_num_threads()
    named = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(named) if named.isdecimal() else cores or 1


def _open_onnx(path: Path) -> Graph:
    runtime = import_extra("onnxruntime", extra="onnx", purpose="An ONNX model")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = _threads()
    options.log_severity_level = 4  # a trial call may fail, and a real failure is raised anyway
    providers = [name for name in _PROVIDERS if name in runtime.get_available_providers()]
    session = runtime.InferenceSession(path, options, providers=providers)
    inputs = []
    for each in session.get_inputs():
        kind = each.type.removeprefix("tensor(").removesuffix(")")
        inputs.append(Input(each.name, _sizes(each.shape), _ONNX_TYPES.get(kind, kind)))
    names = [each.name for each in session.get_outputs()]
    said = {key.lower(): value for key, value in session.get_modelmeta().custom_metadata_map.items()}
    rates = (said.get(key, "").strip().removesuffix(".0") for key in _RATE_KEYS)
    return Graph(
        inputs,
        lambda feeds: dict(zip(names, session.run(None, feeds), strict=True)),
        next((int(rate) for rate in rates if rate.isdecimal()), None),
        [parse_class_names(said[key]) for key in _LABEL_KEYS if key in said],
    )


def _sizes(shape: Any) -> tuple[int | None, ...]:
    return tuple(size if isinstance(size, int) and size > 0 else None for size in shape)


def _open_tflite(path: Path) -> Graph:
    try:
        from ai_edge_litert import interpreter as litert
    except ImportError as error:
        raise EarmarkError(
            "A TFLite model needs a runtime that is not installed here. Run: pip install ai-edge-litert"
        ) from error
    # From bytes: a mapped file that is replaced in place would crash the process.
    content = path.read_bytes()
    interpreter = litert.Interpreter(model_content=content, num_threads=_threads())
    interpreter.allocate_tensors()
    taken, given = _tflite_ends(interpreter)
    shapes = {name: tuple(each["shape"]) for name, each in taken.items()}
    lock = threading.Lock()

    def run(feeds: Mapping[str, np.ndarray]) -> dict[str, Any]:
        with lock:
            if resized := {name: value.shape for name, value in feeds.items() if value.shape != shapes[name]}:
                shapes.update(dict.fromkeys(resized, ()))  # so that a failure here is not taken for done
                for name, shape in resized.items():
                    interpreter.resize_tensor_input(taken[name]["index"], shape)
                interpreter.allocate_tensors()
                shapes.update(resized)
            for name, value in feeds.items():
                interpreter.set_tensor(taken[name]["index"], _quantized(value, taken[name]))
            interpreter.reset_all_variables()  # or an LSTM would remember the last query
            interpreter.invoke()
            return {name: _plain(interpreter.get_tensor(each["index"]), each) for name, each in given.items()}

    inputs = [
        Input(
            name,
            _sizes(each["shape_signature"].tolist()),
            "float32" if each["quantization"][0] else np.dtype(each["dtype"]).name,
        )
        for name, each in taken.items()
    ]
    return Graph(inputs, run, _tflite_rate(content), _packed_lists(path))


def _tflite_ends(interpreter: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The inputs and outputs, named from the signature if any, as tensors are "StatefulPartitionedCall:1"."""
    ends = (interpreter.get_input_details(), interpreter.get_output_details())
    named = [{each["index"]: each["name"] for each in end} for end in ends]
    if len(interpreter.get_signature_list()) == 1:
        runner = interpreter.get_signature_runner()
        for names, details in zip(
            named, (runner.get_input_details(), runner.get_output_details()), strict=True
        ):
            names.update({each["index"]: name for name, each in details.items()})
    taken, given = (
        {names[each["index"]]: each for each in end} for names, end in zip(named, ends, strict=True)
    )
    return taken, given


def _quantized(value: np.ndarray, tensor: dict[str, Any]) -> np.ndarray:
    scale, zero = tensor["quantization"]
    if not scale:
        return value
    limits = np.iinfo(tensor["dtype"])
    return np.clip(np.round(value / scale + zero), limits.min, limits.max).astype(tensor["dtype"])


def _plain(value: np.ndarray, tensor: dict[str, Any]) -> np.ndarray:
    scale, zero = tensor["quantization"]
    return (value.astype(np.float32) - zero) * np.float32(scale) if scale else value


def _packed_lists(path: Path) -> list[tuple[str, ...]]:
    """Read the lists of labels in a TFLite file with metadata, which is also a zip of them."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as packed:
        names = (name for name in packed.namelist() if name.lower().endswith(LABEL_SUFFIXES))
        return [parse_class_names(packed.read(name).decode(errors="replace")) for name in names]
    return []


def _tflite_rate(content: bytes) -> int | None:
    """Read the first input's sample rate from the metadata. The usual library needs all of TensorFlow."""
    from ai_edge_litert.schema_py_generated import Model
    from flatbuffers.table import Table

    def within(table: Table, slot: int, *, is_list: bool = False) -> Table:
        if not (offset := table.Offset(4 + 2 * slot)):
            raise LookupError(slot)
        return Table(table.Bytes, table.Indirect(table.Vector(offset) if is_list else table.Pos + offset))

    model = Model.GetRootAs(content)
    for entry in map(model.Metadata, range(model.MetadataLength())):
        if entry.Name() == b"TFLITE_METADATA":
            with suppress(LookupError, struct.error, AttributeError):
                data = model.Buffers(entry.Buffer()).DataAsNumpy().tobytes()
                subgraph = within(Table(data, struct.unpack_from("<I", data)[0]), 3, is_list=True)
                described = within(within(subgraph, 2, is_list=True), 3)
                audio = within(described, 1)
                if data[described.Pos + described.Offset(4)] == _AUDIO_PROPERTIES and audio.Offset(4):
                    return struct.unpack_from("<I", data, audio.Pos + audio.Offset(4))[0]
    return None
