"""Prints the table in docs/tokenizers.md: the texts whose ids differ from Transformers'.

It needs the peers' Python, and ATTN_DATA. MODELS holds t5-small, flan-t5-small and bart-large-cnn.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from table import heading, row

import attn

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "peers"))
import tokenizer_folders as folders  # type: ignore[import-not-found]

REAL = {
    "t5-small": ("t5", ["spiece.model", "tokenizer_config.json"]),
    "flan-t5-small": ("t5", ["tokenizer.json", "tokenizer_config.json"]),
    "bart-large-cnn": ("bart", ["vocab.json", "merges.txt"]),
}
OPUS_FILES = ["source.spm", "target.spm", "vocab.json", "tokenizer_config.json"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", metavar="MODELS", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every Nth line of the corpora")
    parser.add_argument("--random", type=int, default=20000, help="how many random texts")
    given = parser.parse_args()
    corpora = [folders.corpus(name)[:: given.every] for name in ("news", "tatoeba")]
    families = dict(folders.FAMILIES)
    for name, (model_type, files) in REAL.items():
        families[name] = model_type, folders.copy_of(given.models / name, *files), {}
    for path in sorted(Path(os.environ["ATTN_DATA"], "opus-mt").iterdir()):
        families[f"opus-mt-{path.name}"] = "marian", folders.copy_of(path, *OPUS_FILES), {}

    sizes = [f"News ({len(corpora[0])})", f"Tatoeba ({len(corpora[1])})"]
    heading("Texts with other ids", "Tokenizer", "Files", *sizes, f"Random ({given.random})")
    for name, (model_type, write, languages) in families.items():
        markers = not languages and model_type != "marian"
        texts = [*corpora, folders.random_texts(given.random, 7, markers)]
        for resaved in False, True:
            with tempfile.TemporaryDirectory() as folder:
                tokenizer = folders.write_folder(Path(folder), model_type, write, resaved)
                model = attn.Model.load(folder)
            wrong = [folders.differences(model, tokenizer, each, languages) for each in texts]
            row(name, "Saved with added tokens" if resaved else "First", *map(len, wrong))
            for text in [text for each in wrong for text in each][:3]:
                print(f"{name}: {text!a}", file=sys.stderr)


if __name__ == "__main__":
    main()
