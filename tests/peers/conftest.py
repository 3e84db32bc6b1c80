import functools
import os
import subprocess
from pathlib import Path

import originals
import pytest


@pytest.fixture(scope="session")
def words():
    if not originals.DICTIONARY.exists():
        pytest.skip("the package wamerican is not installed")
    return originals.words(1000)


@pytest.fixture(scope="session")
def download():
    """Return a function that gives the folder of a T5 model, which it downloads once."""
    hub = pytest.importorskip("huggingface_hub")
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "libattn")
    files = ["config.json", "generation_config.json", "model.safetensors", "spiece.model"]
    files += ["tokenizer.json", "tokenizer_config.json"]

    def folder_of(name):
        folder = cache / name.split("/")[1]
        if not all((folder / file).exists() for file in files):
            try:
                hub.snapshot_download(name, local_dir=folder, allow_patterns=files)
            except OSError as error:
                pytest.skip(f"{name} could not be downloaded: {error}")
        return folder

    return folder_of


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Return a function that gives a family's random folder, not to be changed, and its peer."""
    pretrained = pytest.importorskip("pretrained")

    @functools.cache
    def save(family, dtype="float32", **options):
        folder = pretrained.save(family, tmp_path_factory.mktemp(family), dtype, **options)
        return folder, pretrained.Reference(folder)

    return save


@pytest.fixture(scope="session")
def run_example():
    """Return a function that runs a compiled example, and checks its exit status."""
    build = os.environ.get("ATTN_BUILD")
    if not build:
        pytest.skip("ATTN_BUILD does not name the build folder")

    def run(name, *arguments, lines=(), status=0):
        command = [Path(build, "examples", name), *map(str, arguments)]
        given = "".join(f"{line}\n" for line in lines)
        result = subprocess.run(command, input=given, capture_output=True, encoding="utf-8")
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout.splitlines()

    return run
