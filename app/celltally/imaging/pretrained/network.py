"""The first blocks of ConvNeXt-Atto as an ONNX graph, built from its published weights.

The architecture is from Liu et al. 2022, "A ConvNet for the 2020s". Only the layers that answer
to edges, textures and simple shapes are used; later ones know dogs and cars.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from celltally.errors import InputError

SIDE = 64
BLOCKS = (2, 2, 3)  # that are run, in each stage
TAPS = ((1, 1), (2, 2))  # the blocks whose hidden layers, averaged over the picture, are the output
MEAN, SPREAD = np.array([0.485, 0.456, 0.406], np.float32), np.float32(0.226)  # of ImageNet

Weights = Mapping[str, NDArray[np.float32]]


class Network:
    def __init__(self, weights: Weights) -> None:
        try:
            import onnxruntime
        except ModuleNotFoundError as error:
            raise InputError("It needs onnxruntime, which has no build for this Python.") from error
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(_Graph(weights).serialise(), options)

    def __call__(self, pictures: NDArray[np.float32]) -> NDArray[np.float32]:
        """(n, 3, SIDE, SIDE) from 0 to 1, to (n, 960)."""
        scaled = (pictures - MEAN[:, None, None]) / SPREAD
        parts = np.array_split(scaled, 1 + len(scaled) // 16)  # small batches stay in the cache
        return np.concatenate([self._session.run(None, {"pictures": part})[0] for part in parts])


class _Graph:
    """Tensors have their channels last, except around convolutions."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def serialise(self) -> bytes:
        x, taps = self._norm(self._convolve("pictures", "stem.0", strides=[4, 4]), "stem.1"), []
        for stage, blocks in enumerate(BLOCKS):
            if stage:
                x = self._channels_first(self._norm(x, f"stages.{stage}.downsample.0"))
                x = self._convolve(x, f"stages.{stage}.downsample.1", strides=[2, 2])
            for block in range(blocks):
                x, hidden = self._block(x, f"stages.{stage}.blocks.{block}")
                if (stage, block) in TAPS:
                    taps.append(self._add("ReduceMean", hidden, np.array([1, 2]), keepdims=0))
        output = self._add("Concat", *taps, axis=1)
        inputs = [
            helper.make_tensor_value_info("pictures", TensorProto.FLOAT, ["n", 3, SIDE, SIDE])
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "trunk", inputs, outputs, self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
        return bytes(model.SerializeToString())

    def _block(self, x: str, name: str) -> tuple[str, str]:
        gain = self._weights[f"{name}.gamma"]
        mixed = self._convolve(
            self._channels_first(x), f"{name}.conv_dw", group=len(gain), pads=[3] * 4
        )
        hidden = self._add(
            "Gelu", self._dense(self._norm(mixed, f"{name}.norm"), f"{name}.mlp.fc1")
        )
        return self._add("Add", x, self._dense(hidden, f"{name}.mlp.fc2", gain)), hidden

    def _dense(self, x: str, name: str, gain: Any = 1.0) -> str:
        weight, bias = self._parameters(name)
        return self._add("Add", self._add("MatMul", x, weight[:, :, 0, 0].T * gain), bias * gain)

    def _convolve(self, x: str, name: str, **attributes: Any) -> str:
        convolved = self._add("Conv", x, *self._parameters(name), **attributes)
        return self._add("Transpose", convolved, perm=[0, 2, 3, 1])

    def _channels_first(self, x: str) -> str:
        return self._add("Transpose", x, perm=[0, 3, 1, 2])

    def _norm(self, x: str, name: str) -> str:
        return self._add("LayerNormalization", x, *self._parameters(name), epsilon=1e-6)

    def _parameters(self, name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name
