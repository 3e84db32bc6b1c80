"""The programs in the documentation run, and print what it says they print.

Each runs in an empty folder. A text block right after one is its exact output. A C block without
main() only has to compile. A program on the text library gets a model and a sentence to translate,
and one on speech a model and a sound. The snippets of docs/python.md are one program, which
tests/python runs.
"""

import os
import re
import shlex
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
RELEASED = "tests/data/*/manual.md"  # The programs of earlier manuals.
BLOCK = r"^```{}\n(?P<code>.*?)^```\n(?:\s*^```text\n(?P<output>.*?)^```$)?"
MODEL = ROOT / "tests/data/1.1/transformer.safetensors"
WHISPER, SOUND = (ROOT / "tests/data/1.2" / name for name in ("whisper.safetensors", "tones.wav"))
PEERS = r"^(import|from) (torch|onnx|onnxruntime|safetensors)\b"
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def blocks(language, *patterns):
    found = []
    for page in (page for pattern in patterns for page in sorted(ROOT.glob(pattern))):
        text = page.read_text("utf-8")
        for block in re.finditer(BLOCK.format(language), text, re.S | re.M):
            line = text.count("\n", 0, block.start()) + 1
            found.append(pytest.param(block["code"], block["output"], id=f"{page.name}:{line}"))
    assert found, f"no {language} block was found"
    return found


def run(command, folder, expected=None):
    result = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    if expected is not None:
        assert result.stdout == expected


@pytest.mark.parametrize(("code", "output"), blocks("c", "README.md", "docs/*.md", RELEASED))
def test_c(code, output, tmp_path):
    if not os.environ.get("ATTN_BUILD"):
        pytest.skip("ATTN_BUILD does not name the build folder")
    folders = [Path(os.environ["ATTN_BUILD"], name).resolve() for name in ("lib", "text")]
    linking = [flag for folder in folders for flag in (f"-L{folder}", f"-Wl,-rpath,{folder}")]
    has_main = re.search(r"^int main\(", code, re.M)
    (tmp_path / "program.c").write_text(code, "utf-8")
    compiler = shlex.split(os.environ.get("CC", "cc"))
    compiler += ["-std=c11", *WARNINGS, f"-I{ROOT / 'include'}", "program.c"]
    if has_main and "<attn/text.h>" in code:
        run([*compiler, *linking, "-lattn-text", "-lattn", "-pthread"], tmp_path)
        run([tmp_path / "a.out", MODEL, "Red cat."], tmp_path, "Chat rouge.\n")
    elif has_main and "<attn/speech.h>" in code:
        run([*compiler, *linking, "-lattn-text", "-lattn", "-pthread"], tmp_path)
        with wave.open(str(SOUND)) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(32768)
        printed = subprocess.check_output([tmp_path / "a.out", WHISPER], input=samples.tobytes())
        assert printed.decode().split()[2:] == ["Red", "cat."]
    elif has_main:
        run([*compiler, *linking, "-lattn", "-lm", "-pthread"], tmp_path)
        run([tmp_path / "a.out"], tmp_path, output)
    else:
        assert output is None, "a block that has an output needs main()"
        run([*compiler, "-fsyntax-only", "-Wno-unused-function", "-includeattn/attn.h"], tmp_path)


@pytest.mark.parametrize(
    ("code", "output"), blocks("python", "README.md", "docs/importing.md", RELEASED)
)
def test_python(code, output, tmp_path):
    interpreter = sys.executable
    if re.search(PEERS, code, re.M):
        interpreter = os.environ.get("ATTN_PEERS_PYTHON")
        if not interpreter:
            pytest.skip("it needs the peers: run scripts/test --peers")
    run([interpreter, "-c", code], tmp_path, output)
