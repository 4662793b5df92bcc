"""Files of several operators, made with LiteRT's own schema classes."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

import nnrt

from .devices import stored
from .litert import buffer_of, tensor_like, to_bytes

FLOAT = np.float32(0)


class File:
    def __init__(self):
        self.model = schema.ModelT(
            version=3, buffers=[schema.BufferT()], subgraphs=[], operatorCodes=[], signatureDefs=[]
        )
        self.main = self.subgraph()

    def subgraph(self):
        return Subgraph(self.model)

    def content(self):
        return to_bytes(self.model)

    def load(self, folder, **keywords):
        (folder / "model.tflite").write_bytes(self.content())
        return nnrt.load(folder / "model.tflite", **keywords)


class Subgraph:
    """Its methods take and return tensors' indices. A tensor is described by an example."""

    def __init__(self, model):
        self._model = model
        self.index = len(model.subgraphs)
        self.record = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.fed = []
        model.subgraphs.append(self.record)

    def tensor(self, example=FLOAT, **fields):
        entry = tensor_like(example, f"t{len(self.record.tensors)}")
        vars(entry).update(fields)
        self.record.tensors.append(entry)
        return len(self.record.tensors) - 1

    def constant(self, value):
        self._model.buffers.append(buffer_of(value))
        return self.tensor(value, buffer=len(self._model.buffers) - 1)

    def input(self, value, **fields):
        self.fed.append(np.asarray(stored(value)))
        self.record.inputs.append(self.tensor(value, **fields))
        return self.record.inputs[-1]

    def output(self, *indices):
        self.record.outputs += indices

    def operator(self, name, inputs, outputs, options=None, **fields):
        """`options` names a table, such as "Add". A custom operator's `fields` are its map."""
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        entry = schema.OperatorCodeT(builtinCode=code, deprecatedBuiltinCode=min(code, 127))
        entry.version = 2 if name == "BROADCAST_TO" else 1
        operator = schema.OperatorT(
            opcodeIndex=len(self._model.operatorCodes), inputs=list(inputs), outputs=list(outputs)
        )
        if code == schema.BuiltinOperator.CUSTOM:
            entry.customCode, operator.customOptions = name, list(flexbuffers.Dumps(fields))
        elif options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        self._model.operatorCodes.append(entry)
        self.record.operators.append(operator)
        return operator

    def apply(self, name, inputs, like=FLOAT, options=None, **fields):
        return self.operator(name, inputs, [self.tensor(like)], options, **fields).outputs[0]

    def sign(self, key, inputs, outputs):
        def maps(names, indices):
            return [schema.TensorMapT(n, i) for n, i in zip(names, indices, strict=True)]

        signature = schema.SignatureDefT(signatureKey=key, subgraphIndex=self.index)
        signature.inputs = maps(inputs, self.record.inputs)
        signature.outputs = maps(outputs, self.record.outputs)
        self._model.signatureDefs.append(signature)
