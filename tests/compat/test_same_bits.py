"""In deterministic mode, training and translating give 1.0's bits, and so do the files it saved."""

from pathlib import Path

import numpy as np
import pytest

WORKLOAD = Path(__file__).with_name("workload.py")


def results(version, job, folder, scratch):
    version.python(WORKLOAD, job, folder, output := scratch / f"{job}.npz")
    return dict(np.load(output))


def assert_same_bits(found, expected):
    assert found.keys() == expected.keys()
    differing = [name for name in expected if found[name].tobytes() != expected[name].tobytes()]
    first_of_each = {name.split("/")[0]: name for name in reversed(differing)}
    assert not differing, f"{len(differing)} of {len(expected)}, from {[*first_of_each.values()]}"


@pytest.fixture(scope="module")
def released(old, tmp_path_factory):
    """The folder of 1.0's files, and its results for each job."""
    folder = tmp_path_factory.mktemp("released")
    return folder, {job: results(old, job, folder, folder) for job in ("create", "reopen")}


@pytest.fixture(params=["old_package", "new_package"])
def version(request, old, new):
    return old.on(new) if request.param == "old_package" else new


def test_training_and_translating(released, version, tmp_path):
    assert_same_bits(results(version, "create", tmp_path, tmp_path), released[1]["create"])


def test_models_checkpoints_and_pickles(released, version, tmp_path):
    assert_same_bits(results(version, "reopen", released[0], tmp_path), released[1]["reopen"])
