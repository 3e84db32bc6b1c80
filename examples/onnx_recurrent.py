"""Run an ONNX RNN, GRU or LSTM node on `attn.Encoder`, and check it against ONNX's test vectors.

    python3 onnx_recurrent.py /usr/share/libonnx-testdata/data/node/test_gru_defaults ...

libattn has no peepholes, clipping, coupled gates or unusual activations. Such a node is refused.
"""

import sys
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import NDArray

import attn

Arrays = dict[str, NDArray[Any]]
Cell = Literal["rnn", "rnn_relu", "gru", "gru_reset_before", "lstm"]

# By operator, one direction's activations, and linear_before_reset. The defaults have none listed.
CELLS: dict[tuple[str, bytes, int], Cell] = {
    ("RNN", b"", 0): "rnn",
    ("RNN", b"Tanh", 0): "rnn",
    ("RNN", b"Relu", 0): "rnn_relu",
    ("GRU", b"", 0): "gru_reset_before",
    ("GRU", b"Sigmoid Tanh", 0): "gru_reset_before",
    ("GRU", b"", 1): "gru",
    ("GRU", b"Sigmoid Tanh", 1): "gru",
    ("LSTM", b"", 0): "lstm",
    ("LSTM", b"Sigmoid Tanh Tanh", 0): "lstm",
}


def cell_of(operator: str, attributes: dict[str, Any], directions: int) -> Cell:
    for name in ("clip", "input_forget"):
        if attributes.get(name):
            raise NotImplementedError(f"the attribute {name} is not supported")
    activations = attributes.get("activations", [])
    each = activations[: len(activations) // directions]
    key = operator, b" ".join(each), attributes.get("linear_before_reset", 0)
    if key not in CELLS or each * directions != activations:
        raise NotImplementedError(f"{operator} with activations {activations} is not supported")
    return CELLS[key]


def flipped(x: NDArray[Any], lengths: NDArray[Any] | None) -> NDArray[Any]:
    """Reverse each sequence of [batch, steps, ...] within its length."""
    steps = np.arange(x.shape[1])
    ends = x.shape[1] if lengths is None else lengths[:, None]
    return x[np.arange(len(x))[:, None], np.where(steps < ends, ends - 1 - steps, steps)]


def run(node: onnx.NodeProto, values: Arrays) -> Arrays:
    """Return the node's outputs, from its inputs by name."""
    attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    x, w, r = (values[name] for name in node.input[:3])
    optional = [values[name] if name else None for name in [*node.input[3:], *[""] * 5]]
    b, lengths, first_hidden, first_cell, peepholes = optional[:5]
    if peepholes is not None:
        raise NotImplementedError("peepholes are not supported")
    directions, width = len(w), r.shape[2]
    cell = cell_of(node.op_type, attributes, directions)
    encoder = attn.Encoder(cell, w.shape[2], width, bidirectional=directions == 2)
    encoder.load_state_dict(attn.from_onnx(cell, w, r, b))

    # libattn has the batch first in sequences and second in states. ONNX has it second in both, or
    # with layout=1 first in both. Swapped axes are views, which libattn reads in place.
    batch_first = attributes.get("layout", 0) == 1
    reverse = attributes.get("direction") == b"reverse"

    def state(part: NDArray[Any] | None) -> Any:
        return part.swapaxes(0, 1) if batch_first and part is not None else part

    x = x if batch_first else x.swapaxes(0, 1)
    first = (state(first_hidden), state(first_cell)) if cell == "lstm" else state(first_hidden)
    y, last = encoder(flipped(x, lengths) if reverse else x, lengths, first)
    y = (flipped(y, lengths) if reverse else y).reshape(*x.shape[:2], directions, width)
    outputs = [y if batch_first else y.transpose(1, 2, 0, 3)]
    outputs += map(state, last if cell == "lstm" else [last])
    return {name: value for name, value in zip(node.output, outputs, strict=False) if name}


def largest_error(case: Path) -> float:
    """Run a folder of test vectors, and return the largest difference from its outputs."""
    graph = onnx.load(case / "model.onnx").graph

    def read(kind: str, index: int) -> NDArray[Any]:
        path = case / "test_data_set_0" / f"{kind}_{index}.pb"
        return np.asarray(onnx.numpy_helper.to_array(onnx.load_tensor(path)))

    got = run(graph.node[0], {value.name: read("input", i) for i, value in enumerate(graph.input)})
    errors = []
    for i, value in enumerate(graph.output):
        ours, theirs = got[value.name], read("output", i)
        errors.append(np.abs(ours - theirs).max() if ours.shape == theirs.shape else np.inf)
    return float(np.max(errors))


def main() -> None:
    for case in map(Path, sys.argv[1:]):
        try:
            print(f"{case.name}: largest error {largest_error(case):.1e}")
        except NotImplementedError as reason:
            print(f"{case.name}: {reason}")


if __name__ == "__main__":
    main()
