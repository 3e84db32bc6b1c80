"""A small model of the PyTorch baseline, converted by the example, translates as it did."""

import os
import random
import sys
from pathlib import Path

import originals
import pytest

import attn

torch = pytest.importorskip("torch")
save_file = pytest.importorskip("safetensors.torch").save_file
pytest.importorskip("sentencepiece")

DIGITS = {"one": "un", "two": "deux", "three": "trois", "four": "quatre", "five": "cinq"}


@pytest.fixture
def baseline(tmp_path):
    """The baseline's script, shrunk, with a corpus of digits in place of its own."""
    folder = os.environ.get("ATTN_YARDSTICK")
    if not folder:
        pytest.skip("ATTN_YARDSTICK does not name the folder of rnnsearch.py")
    script = originals.module_at(Path(folder, "rnnsearch.py"))
    script.DATA, script.VOCAB, script.WIDTH = tmp_path, 40, 24
    random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    for part, count in (("train", 640), ("test", 200)):
        lines = [random.choices(list(DIGITS), k=random.randint(1, 6)) for _ in range(count)]
        (tmp_path / f"{part}.en").write_text("".join(" ".join(line) + "\n" for line in lines))
        french = (" ".join(map(DIGITS.get, line)) + "\n" for line in lines)
        (tmp_path / f"{part}.fr").write_text("".join(french))
    return script


@pytest.mark.parametrize("attention", [True, False])
def test_converted_model_translates_alike(baseline, tmp_path, monkeypatch, attention):
    # It stays unsure, so that the beam and its stopping rule decide many of the translations.
    module = baseline.RNNsearch(attention)
    optimizer = torch.optim.Adam(module.parameters(), 0.02, foreach=True)
    for batch in 3 * baseline.batches(baseline.read_pairs(tmp_path, "train")):
        optimizer.zero_grad()
        module.loss(batch, smoothing=0.1)[0].backward()
        optimizer.step()
    save_file(module.eval().state_dict(), tmp_path / "weights")

    paths = [str(tmp_path / name) for name in ("weights", "en.model", "fr.model", "converted")]
    monkeypatch.setattr(sys, "argv", ["convert", *paths, *["--no-attention"] * (not attention)])
    originals.example("convert_rnnsearch").main()
    model = attn.Model.load(tmp_path / "converted")

    lines = (tmp_path / "test.en").read_text().splitlines()
    english, french = (baseline.tokenizer(tmp_path, language) for language in ("en", "fr"))
    expected = {}
    for beam in (1, 5):
        with torch.inference_mode():
            expected[beam] = french.decode(module.search(english.encode(lines), beam))
        # As the baseline searches. It leaves its loops, of which so unsure a model has many.
        found = model.translate(lines, beam=beam, stopping="beam_ended", break_loops=False)
        got = [best.text for best in found]
        assert sum(a == b for a, b in zip(got, expected[beam], strict=True)) >= 0.99 * len(lines)
    assert sum(a != b for a, b in zip(*expected.values(), strict=True)) > 0.05 * len(lines)
    assert len(set(expected[5])) > 10
