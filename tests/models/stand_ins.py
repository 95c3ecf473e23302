"""Tiny graphs of each kind that people ship, and the places of the real ones."""

import json
import os
from pathlib import Path

import flatbuffers
import numpy as np
import onnx
import onnx.parser
import pytest

REAL = Path(os.environ.get("EARMARK_MODELS", Path(__file__).parents[3] / "shared" / "models"))
BIRDNET = "BirdNET_GLOBAL_6K_V2.4_Model_FP32.tflite"


def real_model(name):
    """EARMARK_MODELS may hold the files at any depth, as unpacked wheels do."""
    return next(REAL.rglob(name), None) or pytest.skip(f"no {name}: put it under EARMARK_MODELS")


def save_onnx(path, text, metadata=None, **constants):
    """`text` is a graph in ONNX's own notation, and `constants` are arrays that it may use."""
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 18]> graph {text}')
    for name, value in constants.items():
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return path


class Tflite:
    """A TFLite graph, built one tensor and one operator at a time."""

    def __init__(self):
        from ai_edge_litert import schema_py_generated as schema

        self.schema, self.graph = schema, schema.SubGraphT(tensors=[], operators=[])
        self.model = schema.ModelT(
            version=3, subgraphs=[self.graph], buffers=[schema.BufferT()], operatorCodes=[]
        )

    def buffer(self, data):
        self.model.buffers.append(self.schema.BufferT(data=np.frombuffer(data, np.uint8)))
        return len(self.model.buffers) - 1

    def tensor(self, name, shape, data=None, steps=None, **more):
        """`steps` are the scale and the zero point of an int8 tensor."""
        made = self.schema.TensorT(shape=list(shape), name=name, **more)
        if data is not None:
            made.buffer = self.buffer(np.asarray(data, np.float32).tobytes())
        if steps:
            made.type = self.schema.TensorType.INT8
            made.quantization = self.schema.QuantizationParametersT(scale=[steps[0]], zeroPoint=[steps[1]])
        self.graph.tensors.append(made)
        return len(self.graph.tensors) - 1

    def apply(self, operator, inputs, output=None, **options):
        code, codes = getattr(self.schema.BuiltinOperator, operator), self.model.operatorCodes
        codes.append(self.schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code))
        kind = f"{operator.title().replace('_', '').replace('Lstm', 'LSTM')}Options"
        self.graph.operators.append(
            self.schema.OperatorT(
                opcodeIndex=len(codes) - 1,
                inputs=inputs,
                outputs=[] if output is None else [output],
                builtinOptionsType=getattr(self.schema.BuiltinOptions, kind, 0),
                builtinOptions=getattr(self.schema, f"{kind}T", lambda: None)(**options),
            )
        )
        return output

    def dense(self, last, weights, bias, name="Identity"):
        constants = [self.tensor("weights", weights.shape, weights), self.tensor("bias", [len(bias)], bias)]
        return self.apply("FULLY_CONNECTED", [last, *constants], self.tensor(name, [1, len(bias)]))

    def save(self, path, inputs, outputs, rate=None):
        self.graph.inputs, self.graph.outputs = inputs, outputs
        if rate:
            described = self.buffer(_audio_metadata(rate))
            self.model.metadata = [self.schema.MetadataT(name="TFLITE_METADATA", buffer=described)]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        return path


def save_tflite(path, shape, weights, bias, *, probabilities=False, rate=None, steps=None):
    """Scores are `weights` (classes, values) times the input's magnitude, plus `bias`."""
    net, classes = Tflite(), [1, len(weights)]
    last = audio = net.tensor("audio", shape, steps=steps)
    if steps:
        last = net.apply("DEQUANTIZE", [last], net.tensor("floats", shape))
    last = net.dense(net.apply("ABS", [last], net.tensor("magnitude", shape)), weights, bias)
    if probabilities:
        last = net.apply("LOGISTIC", [last], net.tensor("scores", classes))
    if steps:
        last = net.apply("QUANTIZE", [last], net.tensor("scores_8", classes, steps=(1 / 256, -128)))
    return net.save(path, [audio], [last], rate)


def save_wake_word(folder, **manifest):
    """A graph and a manifest like microWakeWord's. Its score follows the sum of all features so far."""
    net = Tflite()

    def variable():
        handle = net.tensor("total", [], type=net.schema.TensorType.RESOURCE)
        return net.apply("VAR_HANDLE", [], handle, sharedName="total")

    main, net.graph = net.graph, net.schema.SubGraphT(tensors=[], operators=[], inputs=[], outputs=[])
    net.model.subgraphs.append(net.graph)
    net.apply("ASSIGN_VARIABLE", [variable(), net.tensor("zero", [1, 1], [0])])
    net.graph = main
    net.apply("CALL_ONCE", [], initSubgraphIndex=1)
    audio, handle = net.tensor("input_audio", [1, 3, 40], steps=(26 / 255, -128)), variable()
    now = net.dense(
        net.apply("DEQUANTIZE", [audio], net.tensor("floats", [1, 3, 40])), np.ones((1, 120)), [0]
    )
    before = net.apply("READ_VARIABLE", [handle], net.tensor("before", [1, 1]))
    total = net.apply("ADD", [before, now], net.tensor("after", [1, 1]))
    net.apply("ASSIGN_VARIABLE", [handle, total])
    fired = net.apply(
        "LOGISTIC", [net.dense(total, np.full((1, 1), 0.002), [-6])], net.tensor("dense", [1, 1])
    )
    micro = {"probability_cutoff": 0.9, "sliding_window_size": 5, "feature_step_size": 10}
    said = {"type": "micro", "wake_word": "Hey Ear", "model": "./ear.tflite", "version": 2, "micro": micro}
    (folder / "ear.json").write_text(json.dumps(said | manifest))
    return net.save(folder / "ear.tflite", [audio], [fired])


def _audio_metadata(rate):
    builder = flatbuffers.Builder()

    def holding(slot, inner, is_list=False, kind=0):
        if is_list:
            builder.StartVector(4, 1, 4)
            builder.PrependUOffsetTRelative(inner)
            inner = builder.EndVector()
        builder.StartObject(slot + 1)
        builder.PrependUint8Slot(0, kind, 0)
        builder.PrependUOffsetTRelativeSlot(slot, inner, 0)
        return builder.EndObject()

    builder.StartObject(1)
    builder.PrependUint32Slot(0, rate, 0)
    content = holding(1, builder.EndObject(), kind=4)
    builder.Finish(holding(3, holding(2, holding(3, content), True), True), b"M001")
    return bytes(builder.Output())
