"""Translate and transcribe with the installed package, by its own page, and with a command.

    use_pretrained.py COMMAND

ATTN_MODELS names a folder that holds t5-small and whisper-tiny, and ATTN_DATA that of the corpora.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "bindings/python/README.md"
TRANSLATION, SAID = "Das Haus ist wunderbar.", "in being comparatively modern."


def run(*command, text=""):
    output = subprocess.check_output(command, input=text, cwd=folder, encoding="utf-8")
    return output.splitlines()


with tempfile.TemporaryDirectory() as folder:
    for model in "t5-small", "whisper-tiny":
        Path(folder, model).symlink_to(Path(os.environ["ATTN_MODELS"], model))
    clip = Path(os.environ["ATTN_DATA"], "speech/ljspeech/LJ001-0002.flac")
    Path(folder, "talk.flac").symlink_to(clip)

    (program,) = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S)
    by_module = run(sys.executable, "-c", program)
    translate = "translate", "--model=t5-small", "--source-prefix=translate English to German: "
    by_command = run(sys.argv[1], *translate, text="The house is wonderful.\n")
    by_command += run(sys.argv[1], "transcribe", "--model=whisper-tiny", "talk.flac")

for translation, transcript in by_module, by_command:
    assert (translation, transcript.lower()) == (TRANSLATION, SAID), (translation, transcript)
print(f"{sys.argv[1]} and its module: {TRANSLATION} / {SAID}")
