"""Writing an ONNX graph, one operation at a time."""

from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from onnx import TensorProto, helper, numpy_helper

FUSED = "com.microsoft"
"""The domain of ONNX Runtime's own operations."""
OPSET, IR_VERSION = 17, 8
PAGE = 2**16
"""Larger constants go in a separate file, at multiples of this, to be memory-mapped."""

Value = str
"""The name of an input, a constant or an operation's output."""
Operand = Value | np.ndarray | list[int] | int


class Graph:
    """An ONNX graph under construction."""

    def __init__(self, constants: BinaryIO) -> None:
        """Start an empty graph whose large constants are written to the file `constants`."""
        self._file, self._names = constants, map("v{}".format, count())
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def input(self, name: str, dtype: type, *shape: str | int) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, _type_of(dtype), shape))
        return name

    def add(self, kind: str, *operands: Operand, **attributes: Any) -> Value:
        """Add an operation, and return its first output."""
        return self.add_many(kind, 1, *operands, **attributes)[0]

    def add_many(
        self, kind: str, outputs: int, *operands: Operand, **attributes: Any
    ) -> list[Value]:
        inputs = [o if isinstance(o, Value) else self._constant(np.asarray(o)) for o in operands]
        names = [next(self._names) for _ in range(outputs)]
        self._nodes.append(helper.make_node(kind, inputs, names, **attributes))
        return names

    def cast(self, value: Value, dtype: type) -> Value:
        return self.add("Cast", value, to=_type_of(dtype))

    def linear(self, value: Value, weight: np.ndarray, bias: np.ndarray) -> Value:
        """Add a linear layer. `weight` is [out, in], as in torch."""
        return self.add("Add", self.add("MatMul", value, weight.T), bias)

    def write(self, path: Path, output: Value, name: str, *shape: str | int) -> None:
        nodes = [*self._nodes, helper.make_node("Identity", [output], [name])]
        result = helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        graph = helper.make_graph(nodes, "gemnet", self._inputs, [result], self._constants)
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(FUSED, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        path.write_bytes(model.SerializeToString())

    def _constant(self, array: np.ndarray) -> Value:
        name = next(self._names)
        array = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        if array.nbytes < PAGE:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        self._file.write(bytes(-self._file.tell() % PAGE))
        place = {"location": Path(self._file.name).name, "offset": self._file.tell()}
        place["length"] = self._file.write(np.ascontiguousarray(array).data)
        tensor = TensorProto(name=name, data_type=_type_of(array.dtype), dims=array.shape)
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._constants.append(tensor)
        return name


class Weights:
    """The weights below one prefix in an open safetensors file."""

    def __init__(self, file: Any, prefix: str = "") -> None:
        """Wrap the open file. Names are looked up after `prefix`."""
        self._file, self._prefix = file, prefix

    def __getitem__(self, name: str) -> np.ndarray:
        return self._file.get_tensor(self._prefix + name)

    def __contains__(self, name: str) -> bool:
        return self._prefix + name in self._file.keys()  # noqa: SIM118

    def under(self, name: str) -> "Weights":
        return Weights(self._file, f"{self._prefix}{name}.")

    def layer(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self[f"{name}.weight"], self[f"{name}.bias"]


def _type_of(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
