"""libattn's programs in docs/migrating.md run, and print what their comments say, as 1.2's do."""

import re
import shutil
from pathlib import Path

import pytest
from recordings import path_of, whisper_tiny

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("page", ["docs/migrating.md", "tests/data/1.2/migrating.md"])
def test_our_calls(page, download, tmp_path, monkeypatch, capsys):
    (tmp_path / "t5-small").symlink_to(download("google-t5/t5-small"))
    (tmp_path / "whisper-base").symlink_to(whisper_tiny())
    shutil.copy(path_of("ljspeech/LJ001-0001.mp3"), tmp_path / "talk.mp3")
    monkeypatch.chdir(tmp_path)
    program = "".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S))
    exec(program, {})
    first, second, heard, *_ = capsys.readouterr().out.splitlines()
    assert [first, second] == re.findall(r"print\(.*  # (.*)", program)
    assert re.match(r"en [\d.]+ Printing.* \['Printing", heard)
