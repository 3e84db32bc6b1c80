"""The reference safetensors package opens libattn's files, and libattn opens its."""

import zlib

import numpy as np
import pytest

import attn

safetensors = pytest.importorskip("safetensors")
safetensors_numpy = pytest.importorskip("safetensors.numpy")


@pytest.fixture
def model():
    model = attn.Model(9, 7, embedding_dim=3, encoder_dim=5, readout_dim=4, cell="lstm", seed=1)
    model.assets["notes"] = b"odd\0"
    model.assets["three"] = b"abc"
    return model


def contents(path):
    with safetensors.safe_open(path, "numpy") as file:
        return {name: file.get_tensor(name) for name in file.keys()}, file.metadata()  # noqa: SIM118


def assert_same_arrays(got, expected):
    assert sorted(got) == sorted(expected)
    for name, array in expected.items():
        np.testing.assert_array_equal(got[name], array, err_msg=name, strict=True)


def test_it_opens_a_model(model, tmp_path):
    model.save(tmp_path / "model")
    tensors, metadata = contents(tmp_path / "model")
    assets = {f"asset.{name}": np.frombuffer(data, np.uint8) for name, data in model.assets.items()}
    assert_same_arrays(tensors, model.state_dict() | assets)
    assert metadata["attn.format"] == "1"
    assert metadata["model.cell"] == "lstm"
    assert metadata["model.decoder_dim"] == "5"


def test_it_opens_a_checkpoint(model, tmp_path):
    trainer = attn.Trainer(model, learning_rate=0.003, seed=1)
    trainer.step([[4, 5, 3]], [[6, 3]])
    trainer.save(tmp_path / "checkpoint", b"line 7")
    tensors, metadata = contents(tmp_path / "checkpoint")
    assert tensors["trainer.position"].tobytes() == b"line 7"
    assert (metadata["trainer.learning_rate"], metadata["trainer.updates"]) == ("0.003", "1")
    for name, value in model.state_dict().items():
        # After one update, Adam's moments are 0.1 g and 0.001 g^2.
        first, second = tensors[f"trainer.first.{name}"], tensors[f"trainer.second.{name}"]
        assert first.shape == value.shape
        assert first.any()
        np.testing.assert_allclose(second, 0.1 * first**2, rtol=1e-3, atol=1e-30)


def test_it_opens_a_parameter_table(tmp_path):
    encoder = attn.Encoder("gru", input_dim=3, hidden_dim=2, bidirectional=True)
    encoder.save_parameters(tmp_path / "encoder")
    assert_same_arrays(contents(tmp_path / "encoder")[0], encoder.state_dict())


def test_its_arrays_are_read(tmp_path):
    random = np.random.default_rng(0)
    arrays = {
        f"{dtype} é {shape}": np.asarray(random.uniform(0, 200, shape)).astype(dtype)
        for dtype in ("float16", "float32", "float64", "int32", "int64", "uint8", "bool")
        for shape in ((), (0, 2), (3,), (2, 1, 3, 5))
    }
    safetensors_numpy.save_file(arrays, tmp_path / "arrays", {"note": 'a "b"\n'})
    for source in (tmp_path / "arrays", (tmp_path / "arrays").read_bytes()):
        with attn.File(source) as file:
            assert_same_arrays(file, arrays)
            assert file.metadata("note") == 'a "b"\n'


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_a_pytorch_layer_is_widened(dtype, tmp_path):
    torch = pytest.importorskip("torch")
    layer = torch.nn.GRU(3, 2).to(getattr(torch, dtype))
    tensors = {f"rnn.{name}": value for name, value in layer.state_dict().items()}
    tensors["other"] = torch.zeros(3, dtype=torch.float8_e4m3fn)
    pytest.importorskip("safetensors.torch").save_file(tensors, tmp_path / "layer")
    encoder = attn.Encoder("gru", input_dim=3, hidden_dim=2, bidirectional=False)
    encoder.load_state_dict(attn.File(tmp_path / "layer"), prefix="rnn.")
    expected = {name: value.float().numpy() for name, value in layer.state_dict().items()}
    assert_same_arrays(encoder.state_dict(), expected)


def test_a_model_that_it_rewrote_loads_once_its_checksum_is_set(model, tmp_path):
    model.save(tmp_path / "model")
    tensors, metadata = contents(tmp_path / "model")
    tensors["bridge.bias"] += 1
    safetensors_numpy.save_file(tensors, tmp_path / "stale", metadata)
    with pytest.raises(attn.BadFileError, match="checksum"):
        attn.Model.load(tmp_path / "stale")

    data = safetensors_numpy.save(tensors, metadata | {"attn.crc32": "00000000"})
    data = data.replace(b'"attn.crc32":"00000000"', b'"attn.crc32":"%08x"' % zlib.crc32(data), 1)
    (tmp_path / "edited").write_bytes(data)
    loaded = attn.Model.load(tmp_path / "edited").state_dict()
    assert_same_arrays(loaded, {name: tensors[name] for name in model.state_dict()})
