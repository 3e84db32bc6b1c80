"""Train and translate with the installed package. python.sh runs this, and names the way."""

import io
import itertools
import re
import sys
from pathlib import Path

from sentencepiece import SentencePieceTrainer

import attn

way, package = sys.argv[1], Path(attn.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert Path(attn.library_path).parent == package, attn.library_path
assert (package / "py.typed").exists()
if way == "wheel":
    loaded = re.findall(r"/\S*(?:blas|jansson)\S*", Path("/proc/self/maps").read_text())
    assert any("libattn.libs" in path for path in loaded), loaded
    assert all(Path(path).is_relative_to(sys.prefix) for path in loaded), loaded

colours = {"red": "rouge", "green": "vert", "blue": "bleu"}
sources = [" ".join(words) for words in itertools.product(colours, repeat=2)]
targets = [" ".join(map(colours.get, source.split())) for source in sources]
SentencePieceTrainer.train(
    sentence_iterator=iter(sources + targets),
    model_writer=(tokenizer := io.BytesIO()),
    model_type="word",
    vocab_size=9,
    minloglevel=2,
)
model = attn.Model(9, 9, start_id=1, end_id=2, embedding_dim=16, encoder_dim=16, seed=1)
model.assets["source.tokenizer"] = model.assets["target.tokenizer"] = tokenizer.getvalue()
trainer = attn.Trainer(model, learning_rate=0.01)
for _ in range(100):
    trainer.step(sources, targets)
model.save("colours.attn")
found = [best.text for best in attn.Model.load("colours.attn").translate(sources, beam=5)]
assert found == targets, found
print(f"{way}: trained and translated with {attn.current_context()}")
