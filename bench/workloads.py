"""The jobs that are timed, each written for libattn, PyTorch and ONNX Runtime.

A method named after a contender yields one call for each way in which it can do the job. Libraries
are imported inside the methods, so that a contender's process holds no other's threads.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Calls = Iterator[Callable[[], Any]]


class Workload:
    flops: int  # Of the matrix products that the result needs; masked scores are not counted.

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.random = np.random.default_rng(0)

    def draw(self, *shape: int, deviation: float = 1) -> Array:
        return self.random.standard_normal(shape, np.float32) * np.float32(deviation)

    def onnxruntime(self) -> Calls:
        yield from ()

    def graph(self, body: str, inputs: dict[str, Array], **constants: Any) -> Callable[[], Any]:
        """A call that runs `body`, in ONNX's text syntax, and returns its `y`."""
        import onnx.parser
        import onnxruntime

        arguments = ", ".join(f"float{list(x.shape)} {name}" for name, x in inputs.items())
        model = onnx.parser.parse_model(
            '<ir_version: 10, opset_import: ["" : 23, "com.microsoft" : 1]>'
            f"job ({arguments}) => (float y) {{ {body} }}"
        )
        model.graph.output[0].type.tensor_type.ClearField("shape")
        for name, value in constants.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        return lambda: session.run(None, inputs)[0]


class Scaled(Workload):
    """batch, heads, key heads, queries, keys, width"""

    causal = False

    def __init__(self, threads: int, *sizes: int) -> None:
        super().__init__(threads)
        batch, heads, key_heads, queries, keys, width = sizes
        self.q = self.draw(batch, heads, queries, width)
        self.k, self.v = (self.draw(batch, key_heads, keys, width) for _ in range(2))
        pairs = sum(min(i + 1, keys) for i in range(queries)) if self.causal else queries * keys
        self.flops = 4 * batch * heads * pairs * width
        self.grouped = heads != key_heads
        # Peers may take a group of heads as one longer head, which is often faster for them.
        self.forms = [self.q]
        if self.grouped and not self.causal:
            self.forms.append(self.q.reshape(batch, key_heads, -1, width))

    def libattn(self) -> Calls:
        import attn

        q, k, v, causal = self.q, self.k, self.v, self.causal
        yield lambda: attn.attention(q, k, v, causal=causal)

    def pytorch(self) -> Calls:
        import torch

        for q in self.forms:
            call = functools.partial(
                torch.nn.functional.scaled_dot_product_attention,
                *map(torch.from_numpy, (q, self.k, self.v)),
                is_causal=self.causal,
                enable_gqa=self.grouped and q is self.q,
            )
            yield call

    def onnxruntime(self) -> Calls:
        for q in self.forms:
            body = f"y = Attention<is_causal = {self.causal:d}>(q, k, v)"
            yield self.graph(body, {"q": q, "k": self.k, "v": self.v})
        if self.grouped:
            return
        # Its own operator wants the heads side by side; that copy is not timed.
        batch, heads, queries, _ = self.q.shape
        inputs = {"q": self.q, "k": self.k, "v": self.v}
        call = self.graph(
            "y = com.microsoft.MultiHeadAttention"
            f"<num_heads = {heads}, unidirectional = {self.causal:d}>(q, k, v)",
            {n: x.swapaxes(1, 2).reshape(batch, x.shape[2], -1).copy() for n, x in inputs.items()},
        )
        yield lambda: call().reshape(batch, queries, heads, -1).swapaxes(1, 2)


class Causal(Scaled):
    causal = True


class ScaledBackward(Scaled):
    """The backward pass alone. Its five products include computing the scores again."""

    def __init__(self, threads: int, *sizes: int) -> None:
        super().__init__(threads, *sizes)
        self.flops = self.flops * 5 // 2
        self.gradient = self.draw(*self.q.shape)

    def libattn(self) -> Calls:
        import attn

        layer, tape = attn.Attention("scaled"), attn.Tape()
        layer(self.q, self.k, self.v, causal=self.causal, tape=tape)
        yield lambda: layer.backward(tape, self.gradient)[:3]

    def pytorch(self) -> Calls:
        import torch

        inputs = [torch.from_numpy(x).requires_grad_() for x in (self.q, self.k, self.v)]
        with torch.enable_grad():
            y = torch.nn.functional.scaled_dot_product_attention(
                *inputs, is_causal=self.causal, enable_gqa=self.grouped
            )
        gradient = torch.from_numpy(self.gradient)
        yield lambda: torch.autograd.grad(y, inputs, gradient, retain_graph=True)

    def onnxruntime(self) -> Calls:
        yield from ()


class CausalBackward(ScaledBackward):
    causal = True


class Additive(Workload):
    """batch, queries, keys, width. A single query is a decoder's step: its keys are prepared."""

    def __init__(self, threads: int, batch: int, queries: int, keys: int, width: int) -> None:
        super().__init__(threads)
        self.q, self.k = self.draw(batch, queries, width), self.draw(batch, keys, width)
        self.w, self.u = (self.draw(width, width, deviation=width**-0.5) for _ in range(2))
        self.v = self.draw(width, deviation=width**-0.5)
        self.prepared = queries == 1
        projected = queries + (0 if self.prepared else keys)
        self.flops = 2 * batch * width * (projected * width + 2 * queries * keys)
        self.scores_each = queries * keys * width

    def layer(self) -> Any:
        import attn

        layer = attn.Attention("additive", query_dim=len(self.v))
        layer.load_state_dict({"query.weight": self.w, "key.weight": self.u, "v": self.v})
        return layer

    def libattn(self) -> Calls:
        layer = self.layer()
        yield functools.partial(layer, self.q, layer.prepare(self.k) if self.prepared else self.k)

    def pytorch(self) -> Calls:
        import torch

        q, k, w, u, v = map(torch.from_numpy, (self.q, self.k, self.w, self.u, self.v))
        ready = k @ u.T if self.prepared else None
        # Whole, or in slices of the batch whose sums stay in the cache.
        for size in {len(q), max(1, 2**19 // self.scores_each)}:
            yield lambda size=size: _additive(q @ w.T, ready, k, u, v, size)  # type: ignore[misc]

    def onnxruntime(self) -> Calls:
        body = """wq = MatMul(q, w)  rows = Unsqueeze(wq, two)  columns = Unsqueeze(uk, one)
            sums = Add(rows, columns)  units = Tanh(sums)  scores = MatMul(units, v)
            weights = Softmax(scores)  y = MatMul(weights, k)"""
        inputs = {"q": self.q, "k": self.k}
        constants = {"w": self.w.T, "v": self.v, "one": [1], "two": [2]}
        if self.prepared:
            yield self.graph(body, inputs | {"uk": self.k @ self.u.T}, **constants)
        else:
            yield self.graph("uk = MatMul(k, u) " + body, inputs, u=self.u.T, **constants)


def _additive(wq: Any, uk: Any, k: Any, u: Any, v: Any, size: int) -> Any:
    import torch

    slices = zip(wq.split(size), (k @ u.T if uk is None else uk).split(size), strict=True)
    scores = [(a.unsqueeze(2) + b.unsqueeze(1)).tanh_() @ v for a, b in slices]
    return torch.cat(scores).softmax(-1) @ k


class AdditiveBackward(Additive):
    """The gradients of the inputs and the parameters."""

    def __init__(self, threads: int, *sizes: int) -> None:
        super().__init__(threads, *sizes)
        self.flops *= 2
        self.gradient = self.draw(*self.q.shape)

    def libattn(self) -> Calls:
        import attn

        layer, tape = self.layer(), attn.Tape()
        layer(self.q, self.k, tape=tape)
        sums = attn.Gradients(layer)
        yield lambda: layer.backward(tape, self.gradient, gradients=sums)[:2]

    def pytorch(self) -> Calls:
        import torch

        arrays = self.q, self.k, self.w, self.u, self.v
        q, k, w, u, v = inputs = [torch.from_numpy(x).requires_grad_() for x in arrays]
        gradient = torch.from_numpy(self.gradient)
        for size in {len(q), max(1, 2**19 // self.scores_each)}:
            with torch.enable_grad():
                y = _additive(q @ w.T, None, k, u, v, size)
            call = functools.partial(torch.autograd.grad, y, inputs, gradient, retain_graph=True)
            yield lambda call=call: call()[:2]  # type: ignore[misc]

    def onnxruntime(self) -> Calls:
        yield from ()


class Gru(Workload):
    """batch, steps, input width, hidden width; in both directions"""

    cell = "gru"
    onnx_order: tuple[int, ...] = 1, 0, 2
    onnx_attributes = ", linear_before_reset = 1"

    def __init__(self, threads: int, batch: int, steps: int, inputs: int, hidden: int) -> None:
        super().__init__(threads)
        self.x, self.widths = self.draw(batch, steps, inputs), (inputs, hidden)
        gates = len(self.onnx_order) * hidden
        shapes = {"weight_ih": [inputs], "weight_hh": [hidden], "bias_ih": [], "bias_hh": []}
        self.weights = {
            f"{name}_l0{direction}": self.draw(gates, *shape, deviation=0.5 / hidden**0.5)
            for name, shape in shapes.items()
            for direction in ("", "_reverse")
        }
        self.flops = 4 * batch * steps * gates * (inputs + hidden)

    def libattn(self) -> Calls:
        import attn

        encoder = attn.Encoder(self.cell, *self.widths, bidirectional=True)  # type: ignore[arg-type]
        encoder.load_state_dict(self.weights)
        yield lambda: encoder(self.x)[0]

    def pytorch(self) -> Calls:
        import torch

        kind = getattr(torch.nn, self.cell.upper())
        module = kind(*self.widths, batch_first=True, bidirectional=True)
        module.load_state_dict({name: torch.from_numpy(w) for name, w in self.weights.items()})
        x = torch.from_numpy(self.x)
        yield lambda: module(x)[0]

    def onnxruntime(self) -> Calls:
        def reordered(name: str) -> Array:
            pair = np.stack([self.weights[f"{name}_l0"], self.weights[f"{name}_l0_reverse"]])
            gates = np.split(pair, len(self.onnx_order), axis=1)
            return np.hstack([gates[i] for i in self.onnx_order])

        call = self.graph(
            f'y = {self.cell.upper()}<direction = "bidirectional", '
            f"hidden_size = {self.widths[1]}{self.onnx_attributes}>(x, w, r, b)",
            {"x": self.x.swapaxes(0, 1).copy()},
            w=reordered("weight_ih"),
            r=reordered("weight_hh"),
            b=np.hstack([reordered("bias_ih"), reordered("bias_hh")]),
        )
        yield lambda: np.moveaxis(call(), 2, 0)


class Lstm(Gru):
    cell = "lstm"
    onnx_order = 0, 3, 1, 2
    onnx_attributes = ""


class Gemm(Workload):
    """rows, columns, depth; neither factor is known beforehand"""

    def __init__(self, threads: int, rows: int, columns: int, depth: int) -> None:
        super().__init__(threads)
        self.a, self.b = self.draw(rows, depth), self.draw(depth, columns, deviation=depth**-0.5)
        self.flops = 2 * rows * columns * depth

    def libattn(self) -> Calls:
        import attn

        out = attn.gemm(self.a, self.b)
        yield lambda: attn.gemm(self.a, self.b, out=out)

    def pytorch(self) -> Calls:
        import torch

        a, b = torch.from_numpy(self.a), torch.from_numpy(self.b)
        yield functools.partial(torch.mm, a, b, out=a @ b)


KINDS: dict[str, Callable[..., Workload]] = {
    "scaled": Scaled,
    "causal": Causal,
    "additive": Additive,
    "gru": Gru,
    "lstm": Lstm,
    "gemm": Gemm,
    "scaled-backward": ScaledBackward,
    "causal-backward": CausalBackward,
    "additive-backward": AdditiveBackward,
}


def parse(name: str, threads: int) -> Workload:
    """The workload that a name such as `gru:1,30,256,256` describes."""
    kind, sizes = name.split(":")
    return KINDS[kind](threads, *map(int, sizes.split(",")))
