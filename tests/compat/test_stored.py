"""Every file that a release stored opens, and gives the scores that were recorded for it."""

import json
import os

import numpy as np
import pytest
from stored import CHECKPOINTS, DATA, FILES, MEASURES, SCORES, opened

import attn

RECORDED = json.loads(SCORES.read_text())
# Processors round the inputs of narrow products differently.
TOLERANCES = {"float32": 1e-3, "bfloat16": 0.03, "int8": 0.1}


def files_of(*measures):
    return [(measure, name) for measure in measures for name in MEASURES[measure][1]]


def measured(measure, name):
    return MEASURES[measure][0](name), RECORDED[f"{measure} {name}"]


def test_every_record_has_its_file():
    assert RECORDED.keys() == {" ".join(case) for case in files_of(*MEASURES)}


@pytest.mark.parametrize("name", FILES)
def test_nothing_is_lost_in_opening(name, tmp_path):
    if name in CHECKPOINTS:
        trainer = attn.Trainer.load(DATA / name)
        trainer.save(tmp_path / "again", position=trainer.position)
    else:
        attn.Model.load(DATA / name).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (DATA / name).read_bytes()


@pytest.mark.parametrize(("measure", "name"), files_of("opened", "scored", "encoded", "heard"))
def test_token_scores(measure, name):
    tolerance = TOLERANCES[attn.Model.load(DATA / name).precision]
    np.testing.assert_allclose(*measured(measure, name), atol=tolerance, rtol=tolerance / 10)


@pytest.mark.parametrize(("measure", "name"), files_of("searched"))
def test_stored_searches(measure, name):
    np.testing.assert_allclose(*measured(measure, name), atol=1e-3)


@pytest.mark.parametrize(("measure", "name"), files_of("tokenized", "transcribed"))
def test_tokens_and_words(measure, name):
    found, recorded = measured(measure, name)
    assert found == recorded


@pytest.mark.parametrize(("measure", "name"), files_of("trained_on", "resumed"))
def test_checkpoints_go_on_as_they_began(measure, name):
    if measure == "resumed" and not os.environ.get("ATTN_COMMAND"):
        pytest.skip("ATTN_COMMAND does not name the attn program")
    found, recorded = measured(measure, name)
    moved = np.abs(np.subtract(recorded, opened(name))).max()
    np.testing.assert_allclose(found, recorded, atol=moved / 50)


@pytest.mark.parametrize(("measure", "name"), files_of("unpickled"))
def test_pickles(measure, name):
    np.testing.assert_allclose(*measured(measure, name), atol=1e-3)
