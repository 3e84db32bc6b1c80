"""Weights that torch.save() wrote give what the same weights give as safetensors."""

import json
import os
import shutil
import zipfile

import numpy as np
import pytest

import attn

pytest.importorskip("transformers")
import torch
from pretrained import MAIN, assert_same_scores

BIN = "pytorch_model.bin"


@pytest.fixture
def bare(saved, tmp_path):
    """Return a function that copies a family's folder but for its weights."""

    def copy(family):
        folder, reference = saved(family)
        shutil.copytree(folder, tmp_path / "m", ignore=shutil.ignore_patterns("*.safetensors"))
        return tmp_path / "m", reference

    return copy


def write(state, folder, is_zipped=True, shards=1, **options):
    files = {name: f"part-{i % shards}.bin" if shards > 1 else BIN for i, name in enumerate(state)}
    for file in set(files.values()):
        part = {name: state[name] for name in state if files[name] == file} if shards > 1 else state
        torch.save(part, folder / file, _use_new_zipfile_serialization=is_zipped, **options)
    if shards > 1:
        (folder / f"{BIN}.index.json").write_text(json.dumps({"weight_map": files}))


@pytest.mark.parametrize("shards", [1, 3])
@pytest.mark.parametrize("is_zipped", [True, False])
@pytest.mark.parametrize("family", MAIN)
def test_token_scores(saved, bare, family, is_zipped, shards):
    """A state dict has a tied matrix under each of its names, which must not untie it."""
    folder, reference = bare(family)
    write(reference.model.state_dict(), folder, is_zipped, shards)
    model = attn.Model.load(folder)
    assert_same_scores(model, reference, reference.random_ids(21), reference.random_ids(34))
    names = {name for name in model.state_dict() if "positions" not in name}
    assert names <= set(attn.Model.load(saved(family)[0]).state_dict())


@pytest.mark.parametrize("is_zipped", [True, False])
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_views_of_one_storage(bare, dtype, is_zipped):
    """Each tensor is transposed, has gaps, and starts inside a storage that all share."""
    folder, reference = bare("bart")
    state = {name: value.to(dtype) for name, value in reference.model.state_dict().items()}
    write({name: value.float() for name, value in state.items()}, folder)
    expected = attn.Model.load(folder).state_dict()
    storage, views, start = (
        torch.zeros(sum(2 * v.numel() for v in state.values()), dtype=dtype),
        {},
        1,
    )
    for name, value in state.items():
        strides = (2, 2 * len(value))[: value.ndim]
        views[name] = torch.nn.Parameter(
            storage.as_strided(value.shape, strides, start).copy_(value)
        )
        start += 2 * value.numel()
    write(views, folder, is_zipped, pickle_protocol=4)
    np.testing.assert_equal(attn.Model.load(folder).state_dict(), expected)


def test_zip64_fields(bare, monkeypatch):
    """PyTorch writes them for members past 4 GiB."""
    folder, reference = bare("t5")
    torch.save(reference.model.state_dict(), folder / "narrow")
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    with zipfile.ZipFile(folder / "narrow") as old, zipfile.ZipFile(folder / BIN, "w") as new:
        new.comment = b"A comment follows the directory."
        for name in old.namelist():
            new.writestr(name, old.read(name))
    assert_same_scores(attn.Model.load(folder), reference)


def test_safetensors_come_first(saved, tmp_path):
    folder, reference = saved("t5")
    shutil.copytree(folder, tmp_path / "m")
    (tmp_path / "m" / BIN).write_text("never read")
    assert_same_scores(attn.Model.load(tmp_path / "m"), reference)


@pytest.mark.parametrize("is_zipped", [True, False])
def test_a_call_is_refused_and_not_made(bare, is_zipped):
    folder, reference = bare("t5")

    class Call:
        def __reduce__(self):
            return os.mkdir, (str(folder / "made"),)

    write(reference.model.state_dict() | {"extra": Call()}, folder, is_zipped)
    with pytest.raises(NotImplementedError, match=r"names '\w+\.mkdir'"):
        attn.Model.load(folder)
    assert not (folder / "made").exists()


def test_a_changed_weight_is_refused(bare):
    folder, reference = bare("t5")
    state = reference.model.state_dict()
    write(state, folder)
    contents = bytearray((folder / BIN).read_bytes())
    contents[contents.index(state["shared.weight"].numpy().tobytes())] ^= 1
    (folder / BIN).write_bytes(contents)
    with pytest.raises(attn.BadFileError, match=r"data/\d+' fails its checksum"):
        attn.Model.load(folder)


def test_an_archive_without_checksums(bare, request):
    folder, reference = bare("t5")
    torch.serialization.set_crc32_options(False)
    request.addfinalizer(lambda: torch.serialization.set_crc32_options(True))
    write(reference.model.state_dict(), folder)
    assert_same_scores(attn.Model.load(folder), reference)
