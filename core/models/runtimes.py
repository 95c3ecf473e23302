"""ONNX and TFLite files behind one interface: named inputs, named outputs, and what their metadata says."""

import os
import re
import struct
import sys
import threading
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import EarmarkError, import_extra
from .classifier import Memory
from .labels import LABEL_SUFFIXES, parse_class_names
from .variables import swap, with_swap

Call = Callable[[Mapping[str, np.ndarray]], dict[str, Any]]

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_KEEPS_VALUES = re.compile(r"identity|cast|reshape|(un)?squeeze|flatten|transpose|(de)?quantize(linear)?")
_ONNX_TYPES = {"float": "float32", "double": "float64"}
_RATE_KEYS = ("sample_rate", "sampling_rate", "samplerate", "sr")
_LABEL_KEYS = ("labels", "id2label", "classes", "class_names", "names")
_AUDIO_PROPERTIES = 4  # its place among the kinds of content in TFLite's metadata schema


@dataclass(frozen=True)
class Tensor:
    """One of a graph's inputs or outputs. A size of None is free, and `dtype` is numpy's name for its type.

    If it is quantized, `steps` are its scale and zero point, and it is fed and read as floats.
    """

    name: str
    shape: tuple[int | None, ...]
    dtype: str
    steps: tuple[float, int] | None = None

    def __str__(self) -> str:
        sizes = " × ".join(str(size or "any") for size in self.shape) or "one"
        span = ", for {:.3g} to {:.3g}".format(*self.range) if self.steps else ""
        return f"{self.name} ({self.dtype}, {sizes}{span})"

    @property
    def fed_as(self) -> str:
        return "float32" if self.steps else self.dtype

    @property
    def takes_floats(self) -> bool:
        return self.fed_as.startswith("float")

    @property
    def limits(self) -> tuple[int, int]:
        return np.iinfo(self.dtype).min, np.iinfo(self.dtype).max

    @property
    def range(self) -> tuple[float, ...]:
        """The lowest and the highest value that a quantized tensor can stand for."""
        assert self.steps
        return tuple((limit - self.steps[1]) * self.steps[0] for limit in self.limits)


@dataclass(frozen=True)
class Graph:
    """A model file.

    Attributes
    ----------
    resume
        Lends a function from the inputs to the outputs. If the graph `keeps_state` in variables of its own,
        they are set from a memory first, and left in it afterwards.
    last_operator
        For an output, the operator that gave it its values, in lower case.
    class_lists
        The names packed inside it.
    device
        Where it runs, if its runtime has a choice.
    """

    inputs: list[Tensor]
    outputs: list[Tensor]
    resume: Callable[[Memory], AbstractContextManager[Call]]
    last_operator: Callable[[str], str]
    sample_rate: int | None = None
    class_lists: list[tuple[str, ...]] = field(default_factory=list)
    keeps_state: bool = False
    device: str = ""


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
    """How many threads to use: torch's, where it is in use, and otherwise as many as it would take."""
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
    session, device = _onnx_session(runtime, path, options)

    def described(each: Any) -> Tensor:
        kind = each.type.removeprefix("tensor(").removesuffix(")")
        return Tensor(each.name, _sizes(each.shape), _ONNX_TYPES.get(kind, kind))

    def last_operator(output: str) -> str:
        onnx = import_extra("onnx", extra="onnx", purpose="An ONNX model")
        nodes = onnx.load(path, load_external_data=False).graph.node
        return _last_operator(
            {name: (node.op_type, node.input) for node in nodes for name in node.output}, output
        )

    names = [each.name for each in session.get_outputs()]
    said = {key.lower(): value for key, value in session.get_modelmeta().custom_metadata_map.items()}
    rates = (said.get(key, "").strip().removesuffix(".0") for key in _RATE_KEYS)
    return Graph(
        list(map(described, session.get_inputs())),
        list(map(described, session.get_outputs())),
        lambda _: nullcontext(lambda feeds: dict(zip(names, session.run(None, feeds), strict=True))),
        last_operator,
        next((int(rate) for rate in rates if rate.isdecimal()), None),
        [parse_class_names(said[key]) for key in _LABEL_KEYS if key in said],
        device=device,
    )


def _onnx_session(runtime: Any, path: Path, options: Any) -> tuple[Any, str]:
    """A session on the device that `EARMARK_DEVICE` names, or else on CUDA if that works, and where it is."""
    named = os.environ.get("EARMARK_DEVICE", "")
    if not re.fullmatch(r"(cpu|mps|cuda)(:\d+)?|", named):
        raise EarmarkError(f"An ONNX model cannot run on EARMARK_DEVICE={named!r}. Use 'cuda' or 'cpu'.")
    providers: list[Any] = [_CPU]
    if named[:4] in ("", "cuda") and _CUDA in runtime.get_available_providers():
        getattr(runtime, "preload_dlls", lambda: None)()  # finds the CUDA libraries that pip installed
        # Without TF32, which keeps only 10 bits of each value.
        providers.insert(0, (_CUDA, {"device_id": int(named[5:] or 0), "use_tf32": 0}))
    session = runtime.InferenceSession(path, options, providers=providers)
    if _CUDA in session.get_providers():  # it falls back to the CPU without a word
        return session, named or "cuda"
    if named.startswith("cuda"):
        raise EarmarkError(
            f"EARMARK_DEVICE={named!r}, but ONNX Runtime cannot use CUDA here. Unset it, or in Earmark's "
            'folder, run: pip uninstall onnxruntime && pip install ".[onnx-gpu]"'
        )
    return session, "cpu"


def _last_operator(makers: Mapping[Any, tuple[str, Any]], tensor: Any) -> str:
    """The operator that makes an output, by each tensor's `makers`, past any that only move or round it."""
    operator, inputs = makers.get(tensor, ("", ()))
    return (
        _last_operator(makers, inputs[0]) if _KEEPS_VALUES.fullmatch(operator.lower()) else operator.lower()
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
    makers, keeps_state = _tflite_operators(content)

    def started(content: bytes) -> Any:
        # A small step gains nothing from threads or XNNPACK, which also rounds unlike microWakeWord's runner.
        plain = {"experimental_op_resolver_type": litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES}
        options = plain if keeps_state else {"num_threads": _threads()}
        interpreter = litert.Interpreter(model_content=content, **options)
        interpreter.allocate_tensors()
        return interpreter

    taken, given = _tflite_ends(interpreter := started(content))
    if keeps_state:
        interpreter = started(with_swap(content))
        initial = swap(interpreter, {})
    call, lock = _tflite_call(interpreter, taken, given), threading.Lock()

    @contextmanager
    def resume(memory: Memory) -> Iterator[Call]:
        with lock:
            if keeps_state:
                swap(interpreter, memory or initial)
            yield call
            if keeps_state:
                memory.update(swap(interpreter, initial))

    def described(name: str, each: dict[str, Any]) -> Tensor:
        steps = each["quantization"] if each["quantization"][0] else None
        return Tensor(name, _sizes(each["shape_signature"].tolist()), np.dtype(each["dtype"]).name, steps)

    return Graph(
        list(map(described, taken, taken.values())),
        list(map(described, given, given.values())),
        resume,
        lambda output: _last_operator(makers, given[output]["index"]).replace("logistic", "sigmoid"),
        _tflite_rate(content),
        _packed_lists(path),
        keeps_state,
    )


def _tflite_call(interpreter: Any, taken: dict[str, Any], given: dict[str, Any]) -> Call:
    shapes = {name: tuple(each["shape"]) for name, each in taken.items()}

    def call(feeds: Mapping[str, np.ndarray]) -> dict[str, Any]:
        if resized := {name: value.shape for name, value in feeds.items() if value.shape != shapes[name]}:
            shapes.update(dict.fromkeys(resized, ()))  # so that a failure here is not taken for done
            for name, shape in resized.items():
                interpreter.resize_tensor_input(taken[name]["index"], shape)
            interpreter.allocate_tensors()
            shapes.update(resized)
        for name, value in feeds.items():
            interpreter.set_tensor(taken[name]["index"], _quantized(value, taken[name]))
        interpreter.reset_all_variables()  # an LSTM's cells, or it would remember the last query
        interpreter.invoke()
        return {name: _plain(interpreter.get_tensor(each["index"]), each) for name, each in given.items()}

    return call


def _tflite_operators(content: bytes) -> tuple[dict[int, tuple[str, Any]], bool]:
    """Each tensor's operator and inputs, and whether the graph assigns to variables as it runs."""
    from ai_edge_litert.schema_py_generated import BuiltinOperator, Model

    names, model = (
        {code: name for name, code in vars(BuiltinOperator).items() if name.isupper()},
        Model.GetRootAs(content),
    )
    makers, used, main = dict[int, tuple[str, Any]](), set(), model.Subgraphs(0)
    for operator in map(main.Operators, range(main.OperatorsLength())):
        code = model.OperatorCodes(operator.OpcodeIndex())
        used.add(name := names.get(max(code.BuiltinCode(), code.DeprecatedBuiltinCode()), ""))
        makers |= {
            operator.Outputs(at): (name, operator.InputsAsNumpy()) for at in range(operator.OutputsLength())
        }
    return makers, "ASSIGN_VARIABLE" in used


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
