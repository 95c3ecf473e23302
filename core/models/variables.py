"""Reading and setting the variables in which a TFLite graph keeps its state.

The interpreter has no call for either, so the graph is given one more signature, which swaps their values.
"""

from copy import copy
from typing import Any

import numpy as np

from .classifier import Memory

_SWAP = "earmark_swap"


def swap(interpreter: Any, values: Memory) -> Memory:
    """Set the variables to these values, or to zeros, and give those that they had."""
    runner = interpreter.get_signature_runner(_SWAP)
    inputs = runner.get_input_details().items()
    return runner(**values or {name: np.zeros(each["shape"], each["dtype"]) for name, each in inputs})


def with_swap(content: bytes) -> bytes:
    """The model with a subgraph that reads each variable into an output, and assigns an input to it."""
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    model, kinds = schema.ModelT.InitFromPackedBuf(content, 0), schema.BuiltinOperator
    codes = [max(each.builtinCode, each.deprecatedBuiltinCode) for each in model.operatorCodes]
    graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[])
    graph.operators = [e for e in model.subgraphs[0].operators if codes[e.opcodeIndex] == kinds.CALL_ONCE]
    variables = {}
    for own in model.subgraphs:
        handles = {e.outputs[0]: e for e in own.operators or () if codes[e.opcodeIndex] == kinds.VAR_HANDLE}
        for each in own.operators or ():
            if codes[each.opcodeIndex] == kinds.ASSIGN_VARIABLE and (handle := handles.get(each.inputs[0])):
                name = handle.builtinOptions.container, handle.builtinOptions.sharedName
                variables[name] = copy(handle), copy(each), *(own.tensors[at] for at in each.inputs)
    for handle, assign, resource, value in variables.values():
        at = len(graph.tensors)
        # An output with no shape takes that of the variable.
        given, read = schema.TensorT(value.shape, value.type), schema.TensorT([], value.type)
        graph.tensors += [resource, given, read]
        handle.outputs, assign.inputs = [at], [at, at + 1]
        reading = schema.OperatorT(codes.index(kinds.READ_VARIABLE), inputs=[at], outputs=[at + 2])
        graph.operators += [handle, reading, assign]
        graph.inputs.append(at + 1)
        graph.outputs.append(at + 2)
    ends = (
        [schema.TensorMapT(str(number), at) for number, at in enumerate(each)]
        for each in (graph.inputs, graph.outputs)
    )
    model.signatureDefs = [schema.SignatureDefT(*ends, _SWAP, len(model.subgraphs))]
    model.subgraphs.append(graph)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
