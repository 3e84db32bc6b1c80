"""examples/onnx_recurrent.py agrees with ONNX's test vectors, and with ONNX Runtime."""

import sys
from pathlib import Path

import numpy as np
import originals
import pytest

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
example = originals.example("onnx_recurrent")

VECTORS = Path("/usr/share/libonnx-testdata/data/node")
KINDS = ("gru", "lstm", "rnn", "simple_rnn")
CASES = sorted(case.name for kind in KINDS for case in VECTORS.glob(f"test_{kind}_*"))
PEEPHOLES = "test_lstm_with_peepholes"
needs_vectors = pytest.mark.skipif(not VECTORS.exists(), reason="libonnx-testdata is not installed")


@needs_vectors
@pytest.mark.parametrize("case", [case for case in CASES if case != PEEPHOLES])
def test_vectors(case):
    assert example.largest_error(VECTORS / case) < 1e-6


@needs_vectors
def test_command_says_that_peepholes_are_excepted(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["onnx_recurrent.py", *(str(VECTORS / c) for c in CASES)])
    example.main()
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) >= 12
    refused = [line for line in lines if "largest error" not in line]
    assert refused == [f"{PEEPHOLES}: peepholes are not supported"]


def random_node(operator, direction, **attributes):
    rng = np.random.default_rng(0)
    steps, batch, width, hidden = 6, 3, 5, 7
    directions = 2 if direction == "bidirectional" else 1
    units = hidden * {"RNN": 1, "GRU": 3, "LSTM": 4}[operator]
    states = ["h", "c"] if operator == "LSTM" else ["h"]
    shapes = {
        "X": (steps, batch, width),
        "W": (directions, units, width),
        "R": (directions, units, hidden),
        "B": (directions, 2 * units),
        **{f"initial_{state}": (directions, batch, hidden) for state in states},
    }
    values = {name: rng.normal(0, 0.4, shape).astype(np.float32) for name, shape in shapes.items()}
    values["lengths"] = np.array([4, 6, 1], np.int32)
    if "activations" in attributes:
        attributes["activations"] = attributes["activations"] * directions
    inputs = ["X", "W", "R", "B", "lengths", *(f"initial_{state}" for state in states)]
    outputs = ["Y", *(f"Y_{state}" for state in states)]
    node = onnx.helper.make_node(
        operator, inputs, outputs, hidden_size=hidden, direction=direction, **attributes
    )
    return node, values


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        ("RNN", {"activations": ["Tanh"]}),
        ("RNN", {"activations": ["Relu"]}),
        ("GRU", {}),
        ("GRU", {"linear_before_reset": 1}),
        ("LSTM", {}),
    ],
)
def test_random_weights_against_onnx_runtime(operator, attributes, direction):
    """Most of the vectors have equal weights in all gates, so they would pass in any order."""
    node, values = random_node(operator, direction, **attributes)
    helper = onnx.helper
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
    constants = [onnx.numpy_helper.from_array(value, name) for name, value in values.items()]
    graph = helper.make_graph([node], "node", [], outputs, constants)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    expected = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {})

    got = example.run(node, values)
    for name, wanted in zip(node.output, expected, strict=True):
        np.testing.assert_allclose(got[name], wanted, rtol=0, atol=1e-5, err_msg=name, strict=True)


@pytest.mark.parametrize(
    "attributes", [{"clip": 3.0}, {"input_forget": 1}, {"activations": ["Sigmoid", "Relu", "Tanh"]}]
)
def test_other_equations_are_refused(attributes):
    with pytest.raises(NotImplementedError, match=next(iter(attributes))):
        example.run(*random_node("LSTM", "forward", **attributes))
