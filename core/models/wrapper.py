"""The refusal of a graph that Earmark cannot call, with a Python file to start from."""

from pathlib import Path

from ..errors import EarmarkError
from .feeding import Ends
from .front_ends import FRONT_ENDS, WAVEFORM
from .runtimes import Tensor

_OPENING = {
    ".onnx": """import onnxruntime

graph = onnxruntime.InferenceSession(Path(__file__).with_name({name!r}))


def call(inputs):
    return graph.run(None, inputs)""",
    ".tflite": """from ai_edge_litert.interpreter import Interpreter

content = Path(__file__).with_name({name!r}).read_bytes()


def call(inputs):
    graph = Interpreter(model_content=content)  # a new one, so that no state lasts from clip to clip
    graph.allocate_tensors()
    for tensor, value in zip(graph.get_input_details(), inputs.values()):
        graph.set_tensor(tensor["index"], value)
    graph.invoke()
    return [graph.get_tensor(tensor["index"]) for tensor in graph.get_output_details()]""",
}
_WITH_STATE = (
    "\n    # This graph has state, and one call is one step. Loop over the steps, and carry the state on."
)
_WRAPPER = """from pathlib import Path

import numpy as np
{opening}


def features(waveform):
    raise NotImplementedError("compute {count} values from float32 samples, as in training")


def scores(waveform):{state}
    values = np.reshape(features(waveform), {shape})
    outputs = call({{{feeds}}})
    return {result}


def model(waveforms):
    return np.stack([scores(each) for each in waveforms])


model.sample_rate = 16000"""


def needs_wrapper(path: Path, ends: Ends, fault: str = "") -> EarmarkError:
    """The error that offers a Python wrapper. Without a `fault`, nothing says what the graph's input is."""
    graph = ends.graph
    said = f"It takes {', '.join(map(str, graph.inputs))}, and gives {', '.join(map(str, graph.outputs))}."
    if fault:
        problem = f"{path.name} {fault} {said} Check its front end (--features)."
    else:
        could = ends.may_take_waveform
        names = ", ".join(name for name in FRONT_ENDS if could or name != WAVEFORM)
        problem = (
            f"{path.name} {'may take features, and not' if could else 'does not take'} a waveform. {said} "
            "If it came with a manifest or a preprocessor_config.json, put that beside it. "
            f"Otherwise name its front end (--features): {names}."
        )
    return EarmarkError(
        f"{problem} Or complete this as mine.py beside it, and name mine.py:model."
        f"\n\n```python\n{_wrapper(path, ends)}\n```"
    )


def _wrapper(path: Path, ends: Ends) -> str:
    sound, output = ends.sound, ends.graph.outputs[0]
    free = [axis for axis in ends.axes if not sound.shape[axis]][-1:]
    others = {
        each.name: f"np.zeros({tuple(size or 1 for size in each.shape)}, {each.dtype!r})"
        for each in ends.graph.inputs
    }
    result = "np.ravel(outputs[0])"
    return _WRAPPER.format(
        opening=_OPENING[path.suffix.lower()].format(name=path.name),
        state=_WITH_STATE * ends.has_state,
        count=" × ".join(str(size or "any number of") for size in ends.sizes),
        shape=tuple(-1 if axis in free else size or 1 for axis, size in enumerate(sound.shape)),
        feeds=", ".join(
            f"{name!r}: {value}" for name, value in (others | {sound.name: _typed(sound)}).items()
        ),
        result=f"({result}.astype(float) - {output.steps[1]}) * {output.steps[0]!r}"
        if output.steps
        else result,
    )


def _typed(sound: Tensor) -> str:
    if not sound.steps:
        return f"values.astype({sound.dtype!r})"
    (scale, zero), (low, high) = sound.steps, sound.limits
    return f"np.round(values / {scale!r} + {zero}).clip({low}, {high}).astype({sound.dtype!r})"
