"""An adapter that PEFT wrote, merged at the load, gives what PEFT gives without merging it."""

import json
import shutil

import numpy as np
import pytest

import attn

peft = pytest.importorskip("peft")
import torch  # noqa: E402
from pretrained import MAIN, Reference, assert_same_scores  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:::peft")

QV = ["q", "v", "q_proj", "v_proj"]
VARIANTS = {
    "rslora": {"use_rslora": True},
    "dora": {"use_dora": True},
    "patterns": {
        "rank_pattern": {"v": 2, "v_proj": 5},
        "alpha_pattern": {r"decoder\.(block|layers)\.\d+\..*q(_proj)?": 3.5, "v": 1, "v_proj": 20},
    },
    "some-layers": {"layers_to_transform": [1]},
    "expression": {"target_modules": r".*encoder\..*\.(k|fc1)"},
    "embeddings": {"target_modules": ["embed_tokens", "lm_head", *QV]},
    "head": {"target_modules": ["lm_head"]},
    "saved-modules": {"modules_to_save": ["lm_head", "final_layer_norm"]},
    "biases": {"bias": "all"},
}


@torch.no_grad()
def adapted(base, folder, safe=True, **options):
    """Save an adapter in which all that is trained has moved. Return the base that wears it."""
    reference = Reference(base)
    options = {"r": 3, "lora_alpha": 5, "target_modules": QV} | options
    torch.manual_seed(2)
    model = peft.get_peft_model(reference.model, peft.LoraConfig(**options))
    for value in model.parameters():
        if value.requires_grad:
            value += 0.1 * torch.randn_like(value)
    model.save_pretrained(folder, safe_serialization=safe)
    reference.model = model.eval()
    return reference


def edit(folder, **changes):
    path = folder / "adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("family", MAIN)
def test_every_linear_layer(saved, family, tmp_path):
    base, _ = saved(family)
    reference = adapted(base, tmp_path, target_modules="all-linear")
    assert_same_scores(attn.Model.load(base, adapter=tmp_path), reference)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("family", ["t5", "mbart"])
def test_keys_that_are_followed(saved, family, variant, tmp_path):
    base, plain = saved(family)
    reference = adapted(base, tmp_path / "adapter", **VARIANTS[variant])
    model = attn.Model.load(base, adapter=tmp_path / "adapter")
    pair = reference.random_ids(21), reference.random_ids(34)
    assert_same_scores(model, reference, *pair)
    with pytest.raises(AssertionError):
        assert_same_scores(model, plain, *pair)
    model.save(tmp_path / "merged", format="transformers")
    assert_same_scores(model, Reference(tmp_path / "merged"), *pair)


def test_a_bias_of_its_own_in_a_pickle_beside_the_weights(saved, tmp_path):
    shutil.copytree(saved("bart")[0], folder := tmp_path / "m")
    reference = adapted(folder, folder, safe=False, lora_bias=True)
    assert_same_scores(attn.Model.load(folder), reference)


def test_a_grown_vocabulary(saved, tmp_path):
    base, _ = saved("t5")
    grown = Reference(base).model
    grown.resize_token_embeddings(101, mean_resizing=False)
    grown.save_pretrained(tmp_path / "grown")
    reference = adapted(tmp_path / "grown", tmp_path)
    reference.model.save_pretrained(tmp_path, save_embedding_layers=True)
    model = attn.Model.load(base, adapter=tmp_path)
    assert_same_scores(model, reference, [[100, 5, 1]], [[7, 99, 100, 1]])


@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
def test_it_is_merged_before_rounding(saved, precision, tmp_path):
    base, _ = saved("t5", "bfloat16")
    adapted(base, tmp_path)
    attn.Model.load(base, adapter=tmp_path).save(tmp_path / "merged")
    np.testing.assert_equal(
        attn.Model.load(base, adapter=tmp_path, precision=precision).state_dict(),
        attn.Model.load(tmp_path / "merged", precision=precision).state_dict(),
    )


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("peft_type", "IA3", "IA3"),
        ("init_lora_weights", "pissa_niter_4", "init_lora_weights"),
        ("layer_replication", [[0, 2], [1, 2]], "layer_replication"),
        ("trainable_token_indices", [4], "trainable_token_indices"),
        ("a_later_invention", True, "a_later_invention"),
        ("alpha_pattern", {"((a+)+)+": 2}, "alpha_pattern"),
        ("modules_to_save", ["shared"], "modules_to_save"),
        ("r", 4, r"must be floating-point \[4, 38\]"),
        ("use_dora", True, "no lora_magnitude_vector"),
        ("target_modules", ["q"], "does not target"),
        ("exclude_modules", ["EncDecAttention.q"], "does not target"),
        ("layers_to_transform", 0, "does not target"),
    ],
)
def test_what_is_not_followed_is_refused(saved, key, value, cause, tmp_path):
    base, _ = saved("t5")
    adapted(base, tmp_path)
    edit(tmp_path, **{key: value})
    with pytest.raises((NotImplementedError, ValueError, OSError), match=cause):
        attn.Model.load(base, adapter=tmp_path)


def test_an_adapter_needs_its_own_base(saved, tmp_path):
    adapted(saved("t5")[0], tmp_path)
    edit(tmp_path, base_model_name_or_path="someone/their-model")
    with pytest.raises(OSError, match="someone/their-model"):
        attn.Model.load(tmp_path)
    with pytest.raises((ValueError, OSError), match="another model"):
        attn.Model.load(saved("bart")[0], adapter=tmp_path)
