"""Given the same weights, libattn computes and trains as PyTorch does in float64."""

import importlib.util
import os
from pathlib import Path

import numpy as np
import pytest

import attn

torch = pytest.importorskip("torch")
nn = torch.nn

START, END = 2, 3
SMOOTHING = 0.1


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


def assert_close(got, expected, name="", tolerance=2e-5):
    """The error is measured against the array's largest element."""
    expected = expected.detach().numpy()
    allowed = tolerance * np.abs(expected).max() + 1e-6
    np.testing.assert_allclose(got, expected, rtol=0, atol=allowed, err_msg=name)
    assert np.shape(got) == expected.shape, name


def assert_gradients(gradients, expected):
    assert sorted(gradients) == sorted(expected)
    for name, value in expected.items():
        assert_close(gradients[name], value, name)


def leaf(*shape):
    return torch.randn(*shape).double().requires_grad_()


def gradients_of(module):
    return {name: parameter.grad for name, parameter in module.named_parameters()}


def parts(state):
    return list(state) if isinstance(state, tuple) else [state]


def backward(outputs):
    """Send random gradients back from the outputs, and return them."""
    given = [torch.randn_like(output) for output in outputs]
    torch.autograd.backward(outputs, given)
    return given


@pytest.mark.parametrize("bias", [True, False])
def test_linear(bias):
    module, layer = nn.Linear(13, 7, bias=bias).double(), attn.Linear(13, 7, bias=bias)
    layer.load_state_dict(module.state_dict())
    x, tape, gradients = leaf(3, 5, 13), attn.Tape(), attn.Gradients(layer)
    expected = module(x)
    assert_close(layer(x, tape=tape), expected)
    assert_close(layer.backward(tape, *backward([expected]), gradients=gradients), x.grad)
    assert_gradients(gradients, gradients_of(module))


def test_embedding():
    module, layer = nn.Embedding(11, 6).double(), attn.Embedding(11, 6)
    layer.load_state_dict(module.state_dict())
    tokens, gradients = torch.randint(11, (4, 9)), attn.Gradients(layer)
    expected = module(tokens)
    assert_close(layer(tokens), expected)
    layer.backward(tokens, *backward([expected]), gradients=gradients)
    assert_gradients(gradients, gradients_of(module))


def recurrent(cell, suffix, *args, **options):
    if cell == "rnn_relu":
        options["nonlinearity"] = "relu"
    return getattr(nn, cell.partition("_")[0].upper() + suffix)(*args, **options).double()


def first_state(cell, *shape):
    return (leaf(*shape), leaf(*shape)) if cell == "lstm" else leaf(*shape)


def like(state, values):
    return tuple(values) if isinstance(state, tuple) else values[0]


@pytest.mark.parametrize("cell", ["rnn", "rnn_relu", "gru", "lstm"])
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("batch", [(), (5,)])
def test_cell(cell, bias, batch):
    module, layer = recurrent(cell, "Cell", 9, 19, bias=bias), attn.Cell(cell, 9, 19, bias=bias)
    layer.load_state_dict(module.state_dict())
    x, state = leaf(*batch, 9), first_state(cell, *batch, 19)
    tape, gradients = attn.Tape(), attn.Gradients(layer)
    expected = parts(module(x, state))
    for got, wanted in zip(parts(layer(x, state, tape=tape)), expected, strict=True):
        assert_close(got, wanted)
    dx, dstate = layer.backward(tape, like(state, backward(expected)), gradients=gradients)
    for got, given in zip([dx, *parts(dstate)], [x, *parts(state)], strict=True):
        assert_close(got, given.grad)
    assert_gradients(gradients, {f"{n}_l0": g for n, g in gradients_of(module).items()})


@pytest.mark.parametrize("cell", ["rnn", "rnn_relu", "gru", "lstm"])
@pytest.mark.parametrize(("layers", "both", "bias"), [(1, False, False), (2, True, True)])
@pytest.mark.parametrize("lengths", [None, [4, 7, 1]])
def test_encoder(cell, layers, both, bias, lengths):
    module = recurrent(cell, "", 9, 17, layers, bias=bias, bidirectional=both, batch_first=True)
    layer = attn.Encoder(cell, 9, 17, layers=layers, bias=bias, bidirectional=both)
    layer.load_state_dict(module.state_dict())
    x, state = leaf(3, 7, 9), first_state(cell, layers * (1 + both), 3, 17)
    tape, gradients = attn.Tape(), attn.Gradients(layer)
    outputs, last = encode(module, x, lengths or [7] * 3, state)
    got_outputs, got_last = layer(x, lengths, state, tape=tape)
    for got, wanted in zip([got_outputs, *parts(got_last)], [outputs, *parts(last)], strict=True):
        assert_close(got, wanted)
    given = backward([outputs, *parts(last)])
    dx, dstate = layer.backward(tape, given[0], like(state, given[1:]), gradients=gradients)
    for got, wanted in zip([dx, *parts(dstate)], [x, *parts(state)], strict=True):
        assert_close(got, wanted.grad)
    assert_gradients(gradients, gradients_of(module))


def encode(module, x, lengths, state=None):
    packed = nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
    outputs, last = module(packed, state)
    return nn.utils.rnn.pad_packed_sequence(outputs, batch_first=True)[0], last


@pytest.mark.parametrize(("key_dim", "value_dim"), [(24, 24), (10, 14)])
@pytest.mark.parametrize("bias", [True, False])
def test_multihead_attention(key_dim, value_dim, bias):
    module = nn.MultiheadAttention(24, 4, bias=bias, kdim=key_dim, vdim=value_dim, batch_first=True)
    for parameter in module.double().parameters():
        nn.init.normal_(parameter, std=0.3)  # Its biases start at zero.
    sizes = {"query_dim": 24, "key_dim": key_dim, "value_dim": value_dim}
    layer = attn.Attention(**sizes, heads=4, projections=True, biases=bias)
    layer.load_state_dict(module.state_dict())
    inputs, lengths = [leaf(2, 5, 24), leaf(2, 7, key_dim), leaf(2, 7, value_dim)], [7, 3]
    tape, gradients = attn.Tape(), attn.Gradients(layer)
    padding = torch.arange(7) >= torch.tensor(lengths)[:, None]
    future = torch.ones(5, 7, dtype=torch.bool).triu(1)
    expected = module(*inputs, padding, attn_mask=future, average_attn_weights=False)
    results = layer(*inputs, key_lengths=lengths, causal=True, return_weights=True, tape=tape)
    for got, wanted in zip(results, expected, strict=True):
        assert_close(got, wanted)
    results = layer.backward(tape, *backward(expected), gradients=gradients)
    for got, given in zip(results[:3], inputs, strict=True):
        assert_close(got, given.grad)
    # Loading PyTorch's gradients as weights puts them under libattn's names.
    layer.load_state_dict(gradients_of(module))
    got, expected = dict(gradients), layer.state_dict()
    if bias:  # The keys' bias has terms that cancel to 0, so it is judged beside their weight.
        for named in (got, expected):
            named["key.weight"] = np.column_stack([named["key.weight"], named.pop("key.bias")])
    assert_gradients(got, {name: torch.from_numpy(value) for name, value in expected.items()})


def test_tensors_of_every_floating_type_go_in_and_out():
    q = torch.randn(2, 3, 5, 8).transpose(1, 2)
    mask = torch.ones(3, 3, dtype=torch.bool).tril()
    for dtype in (torch.float32, torch.float64, torch.float16, torch.bfloat16):
        x, out = q.to(dtype), torch.empty(q.shape)
        attn.attention(x, mask=mask, out=out)
        wide = x.double()
        assert_close(
            out.numpy(), nn.functional.scaled_dot_product_attention(wide, wide, wide, mask)
        )
    with pytest.raises(ValueError, match=r"out: type torch\.bfloat16"):
        attn.attention(q, out=q.bfloat16())


class Translator(nn.Module):
    """The model's equations, one sentence at a time, under libattn's names."""

    def __init__(self, config):
        super().__init__()
        self.config = config
        words, state = config["embedding_dim"], config["decoder_dim"]
        half, inner = config["encoder_dim"], config["attention_dim"]
        context, wiring, cell = 2 * half, config["wiring"], config["cell"]
        self.source_embedding = nn.Embedding(config["source_vocabulary"], words)
        layers = config["encoder_layers"]
        self.encoder = recurrent(cell, "", words, half, layers, bidirectional=True)
        self.bridge = nn.Linear(half, state)
        self.decoder = decoder = nn.Module()
        decoder.embedding = nn.Embedding(config["target_vocabulary"], words)
        decoder.attention = nn.Module()
        if config["score"] == "additive":
            decoder.attention.query = nn.Linear(state, inner, bias=False)
            decoder.attention.key = nn.Linear(context, inner)
            decoder.attention.v = nn.Parameter(torch.randn(inner))
        beside = {"bahdanau": context, "luong": state, "conditional": 0}[wiring]
        decoder.cell = recurrent(cell, "", words + beside, state)
        if wiring == "conditional":
            decoder.second_cell = recurrent(cell, "", context, state)
        if wiring == "luong":
            decoder.combine = nn.Linear(context + state, state, bias=False)
        seen = state if wiring == "luong" else state + words + context
        decoder.readout = nn.Linear(seen, 2 * config["readout_dim"])
        decoder.output = nn.Linear(config["readout_dim"], config["target_vocabulary"])
        self.double()

    def attend(self, state, annotations):
        score, attention = self.config["score"], self.decoder.attention
        if score == "additive":
            scores = (attention.query(state) + attention.key(annotations)).tanh() @ attention.v
        else:
            scores = annotations @ state[0] / (state.numel() ** 0.5 if score == "scaled" else 1)
        weights = scores.softmax(0)
        if self.config["mode"] == "hard":
            weights = weights - weights.detach() + (scores == scores.max())
        return weights[None] @ annotations

    def logits(self, source, target):
        decoder, wiring = self.decoder, self.config["wiring"]
        annotations, last = self.encoder(self.source_embedding(torch.tensor(source)))
        hidden = self.bridge(parts(last)[0][-1:]).tanh()
        state = like(last, [hidden, torch.zeros_like(hidden)])
        combined, features = torch.zeros_like(hidden), []
        for word in decoder.embedding(torch.tensor([START, *target[:-1]])).split(1):
            if wiring == "bahdanau":
                context = self.attend(hidden, annotations)
                hidden, state = decoder.cell(torch.cat([word, context], 1), state)
            elif wiring == "conditional":
                hidden, state = decoder.cell(word, state)
                context = self.attend(hidden, annotations)
                hidden, state = decoder.second_cell(context, state)
            else:
                hidden, state = decoder.cell(torch.cat([word, combined], 1), state)
                context = self.attend(hidden, annotations)
                combined = decoder.combine(torch.cat([context, hidden], 1)).tanh()
            features.append(
                combined if wiring == "luong" else torch.cat([hidden, word, context], 1)
            )
        return decoder.output(torch.maximum(*decoder.readout(torch.cat(features)).chunk(2, 1)))

    def loss(self, pairs, smoothing):
        logits = torch.cat([self.logits(*pair) for pair in pairs])
        gold = torch.tensor([token for _, target in pairs for token in target])
        return nn.functional.cross_entropy(logits, gold, label_smoothing=smoothing), len(gold)


def own_module(**options):
    sizes = {"embedding_dim": 10, "encoder_dim": 9, "decoder_dim": 18, "readout_dim": 7}
    model = attn.Model(23, 29, **sizes, **options)
    module = Translator(model.config)
    return model, module, dict(module.named_parameters())


def yardstick_module(attention=True):
    folder = os.environ.get("ATTN_YARDSTICK")
    if not folder:
        pytest.skip("ATTN_YARDSTICK does not name the folder of rnnsearch.py")
    spec = importlib.util.spec_from_file_location("rnnsearch", Path(folder, "rnnsearch.py"))
    rnnsearch = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(rnnsearch)
    module = rnnsearch.RNNsearch(attention).double().eval()
    model = attn.Model(rnnsearch.VOCAB, rnnsearch.VOCAB, score="additive" if attention else "none")
    layers = {
        "source": "source_embedding",
        "target": "decoder.embedding",
        "query": "decoder.attention.query",
        "key": "decoder.attention.key",
        "maxout": "decoder.readout",
        "output": "decoder.output",
    }
    named = {}
    for name, parameter in module.named_parameters():
        layer, part = name.split(".")
        if layer == "cell":
            named[f"decoder.cell.{part}_l0"] = parameter
        elif attention or layer not in ("query", "key", "v"):
            name = "decoder.attention.v" if layer == "v" else f"{layers.get(layer, layer)}.{part}"
            named[name] = parameter
    return model, module, named


MODULES = {
    "bahdanau": lambda: own_module(attention_dim=11),
    "bahdanau-dot-lstm": lambda: own_module(score="dot", cell="lstm", encoder_layers=2),
    "bahdanau-hard": lambda: own_module(mode="hard"),
    "luong-scaled": lambda: own_module(wiring="luong", score="scaled"),
    "luong-lstm": lambda: own_module(wiring="luong", cell="lstm"),
    "conditional": lambda: own_module(wiring="conditional"),
    "conditional-rnn": lambda: own_module(wiring="conditional", cell="rnn", score="dot"),
    "yardstick": yardstick_module,
    "yardstick-no-attention": lambda: yardstick_module(attention=False),
}


def twins(name):
    """Return a model, a module with the same weights, and its parameters by the model's names."""
    model, module, named = MODULES[name]()
    model.load_state_dict({name: parameter.squeeze(0) for name, parameter in named.items()})
    return model, module, named


def batch(model, seed):
    rng = np.random.default_rng(seed)

    def sentence(side):
        return [*rng.integers(4, model.config[f"{side}_vocabulary"], rng.integers(9)).tolist(), END]

    return [(sentence("source"), sentence("target")) for _ in range(6)]


@pytest.mark.parametrize("name", MODULES)
def test_loss_and_gradients(name):
    model, module, named = twins(name)
    pairs = batch(model, 0)
    mean, tokens = module.loss(pairs, SMOOTHING)
    (mean * tokens).backward()
    cross_entropy = module.loss(pairs, 0.0)[0].item() * tokens

    trainer = attn.Trainer(model, label_smoothing=SMOOTHING)
    report = trainer.backward(*zip(*pairs, strict=True))
    assert report.tokens == tokens
    assert report.loss == pytest.approx(mean.item() * tokens, rel=1e-5)
    assert report.cross_entropy == pytest.approx(cross_entropy, rel=1e-5)
    assert_gradients(trainer.gradients, {n: p.grad.squeeze(0) for n, p in named.items()})
    scores = [pair.log_probability for pair in model.score(*zip(*pairs, strict=True))]
    assert -sum(scores) == pytest.approx(cross_entropy, rel=1e-5)


OPTIMIZERS = {
    "adam": ({"optimizer": "adam"}, lambda p: torch.optim.Adam(p)),
    "adamw": (
        {"learning_rate": 0.01, "beta1": 0.8, "beta2": 0.9, "epsilon": 1e-6, "weight_decay": 0.1},
        lambda p: torch.optim.AdamW(p, 0.01, (0.8, 0.9), 1e-6, 0.1),
    ),
    "adadelta": ({"optimizer": "adadelta"}, lambda p: torch.optim.Adadelta(p, rho=0.95)),
    "sgd": ({"optimizer": "sgd"}, lambda p: torch.optim.SGD(p, 1.0)),
    "momentum": (
        {"optimizer": "sgd", "learning_rate": 0.5, "beta1": 0.9},
        lambda p: torch.optim.SGD(p, 0.5, momentum=0.9),
    ),
}


@pytest.mark.parametrize(
    ("name", "optimizer", "clip_norm"),
    [("bahdanau", optimizer, norm) for optimizer in OPTIMIZERS for norm in (0.1, 100.0)]
    + [("yardstick", optimizer, 0.1) for optimizer in ("adam", "adadelta", "sgd")],
)
def test_weights_after_updates(name, optimizer, clip_norm):
    model, module, named = twins(name)
    before = model.state_dict()
    options, make_optimizer = OPTIMIZERS[optimizer]
    trainer = attn.Trainer(model, **options, clip_norm=clip_norm, label_smoothing=SMOOTHING)
    theirs = make_optimizer(module.parameters())
    for step in range(4):
        pairs = batch(model, step)
        theirs.zero_grad()
        module.loss(pairs, SMOOTHING)[0].backward()
        norm = nn.utils.clip_grad_norm_(module.parameters(), clip_norm).item()
        theirs.step()
        assert 0.1 < norm < 100  # One limit always clips, and the other never.
        report = trainer.step(*zip(*pairs, strict=True))
        assert report.gradient_norm == pytest.approx(norm, rel=1e-4)

    # Updates are far smaller than weights, so it is the updates that must agree, but for the
    # rounding of the float32 weights that they are added to.
    for parameter, after in model.state_dict().items():
        expected = named[parameter].detach().squeeze(0).numpy()
        change = np.linalg.norm(expected - before[parameter])
        rounding = np.finfo(np.float32).eps * np.linalg.norm(expected)
        assert np.linalg.norm(after - expected) <= 1e-3 * change + rounding, parameter
