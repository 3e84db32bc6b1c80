import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))


@pytest.fixture(scope="session")
def build():
    if "ATTN_BUILD" not in os.environ:
        pytest.skip("ATTN_BUILD does not name a build folder")
    return Path(os.environ["ATTN_BUILD"])
