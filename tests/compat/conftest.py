"""Release 1.0, built from git's history, beside the build under test."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from versions import ROOT, Version

COMMIT = "acc985cc7f64389cf10193c5eb65dcef7d1e8e27"


def run(*words, **options):
    done = subprocess.run(words, capture_output=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout


@pytest.fixture(scope="session")
def new():
    if not (build := os.environ.get("ATTN_BUILD")):
        pytest.skip("ATTN_BUILD does not name a build")
    return Version(ROOT, Path(build).resolve())


@pytest.fixture(scope="session")
def old(new):
    """Built once, in the folder ATTN_RELEASE or else beside the build under test."""
    tree = Path(os.environ.get("ATTN_RELEASE", new.build.parent / "release-1.0")).resolve()
    if not (tree / "ready").exists():
        has_commit = ["git", "-C", ROOT, "cat-file", "-e", COMMIT]
        if not shutil.which("git") or subprocess.run(has_commit, capture_output=True).returncode:
            pytest.skip(f"git's history lacks release 1.0, commit {COMMIT[:7]}")
        tree.mkdir(parents=True, exist_ok=True)
        run("tar", "-xC", tree, input=run("git", "-C", ROOT, "archive", COMMIT))
        if not (tree / "build/build.ninja").exists():
            unused = [f"-D{name}=disabled" for name in ("tests", "man", "examples")]
            run("meson", "setup", "build", "-Ddefault_library=shared", *unused, cwd=tree)
        run("ninja", "-C", tree / "build")
        (tree / "ready").touch()
    return Version(tree, tree / "build")
