"""examples/ocr_head.cpp gives the logits and the beam search of a PyTorch module of its shape."""

import json

import numpy as np
import pytest

torch = pytest.importorskip("torch")
save_file = pytest.importorskip("safetensors.torch").save_file
nn = torch.nn

START, END, MAX_LENGTH = 0, 1, 25
CLASSES, WIDTH, HIDDEN, COLUMNS = 38, 96, 128, 26


class Head(nn.Module):
    def __init__(self):
        super().__init__()
        self.from_features = nn.Linear(WIDTH, HIDDEN, bias=False)
        self.from_state = nn.Linear(HIDDEN, HIDDEN)
        self.score = nn.Linear(HIDDEN, 1, bias=False)
        self.lstm = nn.LSTMCell(WIDTH + CLASSES, HIDDEN)
        self.classify = nn.Linear(HIDDEN, CLASSES)

    def forward(self, x, token, state):
        """Take one step on one image, and return the logits, the weights and the next state."""
        weights = self.score((self.from_features(x) + self.from_state(state[0])).tanh()).softmax(0)
        state = self.lstm(torch.cat([weights[:, 0] @ x, torch.eye(CLASSES)[token]]), state)
        return self.classify(state[0]), weights[:, 0], state

    def search(self, x, beam):
        """Return the best mean log-probability, and each step's token, logits and weights."""
        live, ended = [(0.0, [], (x.new_zeros(HIDDEN), x.new_zeros(HIDDEN)))], []
        for length in range(1, MAX_LENGTH + 1):
            grown = []
            for total, steps, state in live:
                logits, weights, state = self(x, steps[-1][0] if steps else START, state)
                for token, score in enumerate(logits.log_softmax(0).tolist()):
                    grown.append((total + score, [*steps, (token, logits, weights)], state))
            grown.sort(key=lambda row: -row[0])
            for total, steps, _ in grown[:beam]:
                if steps[-1][0] == END or length == MAX_LENGTH:
                    ended.append((total / length, steps))
            if len(ended) >= beam:
                break
            live = [row for row in grown if row[1][-1][0] != END][:beam]
        return max(ended, key=lambda row: row[0])


@pytest.fixture
def head():
    torch.manual_seed(0)
    module = Head().requires_grad_(False)
    # Sharp attention and logits of several units, as after training, and an end that comes.
    module.score.weight *= 8
    module.from_state.weight *= 4
    module.lstm.weight_ih *= 4
    module.classify.weight *= 12
    module.classify.bias[END] += 2
    return module


@pytest.mark.parametrize(("beam", "stored"), [(1, "float32"), (5, "float32"), (3, "bfloat16")])
def test_logits_and_search(head, run_example, tmp_path, beam, stored):
    features = torch.randn(6, COLUMNS, WIDTH)
    save_file(head.to(getattr(torch, stored)).state_dict(), tmp_path / "head")
    save_file({"features": features}, tmp_path / "features")
    lines = run_example("ocr_head", tmp_path / "head", tmp_path / "features", beam)

    lengths = set()
    for got, x in zip(map(json.loads, lines), features.double(), strict=True):
        score, steps = head.double().search(x, beam)
        tokens, logits, weights = zip(*steps, strict=True)
        assert got["tokens"] == list(tokens)
        assert got["columns"] == torch.stack(weights).argmax(1).tolist()
        assert got["score"] == pytest.approx(score, abs=1e-4)
        np.testing.assert_allclose(got["logits"], torch.cat(logits), rtol=0, atol=1e-4)
        lengths.add(len(tokens))
    assert len(lengths) > 1
    assert max(lengths) > 10


def test_features_of_another_width_are_refused(head, run_example, tmp_path):
    save_file(head.state_dict(), tmp_path / "head")
    save_file({"features": torch.zeros(1, COLUMNS, 48)}, tmp_path / "features")
    message = run_example("ocr_head", tmp_path / "head", tmp_path / "features", status=1)
    assert "48" in message
    assert str(WIDTH) in message
