"""CI fails on a skip that is not on its list, in the reports of both test runners."""

import subprocess
import sys

import count_results
import pytest
from public_api import ROOT

REASONS = {"this processor lacks avx512": 0, "t5-small could not be downloaded": 1}
PYTEST_SKIPS = "def test_b(): pytest.skip({!r})", "pytest.skip({!r}, allow_module_level=True)"
TAP_SKIPS = "1..1\\nok 1 - b # SKIP {}", "1..0 # SKIP {}"


def pytest_report(folder, skip):
    (folder / "test_a.py").write_text("def test_a(): pass")
    (folder / "test_b.py").write_text(f"import pytest\n{skip}")
    subprocess.run([sys.executable, "-m", "pytest", "--junitxml=c.xml"], cwd=folder, check=True)
    return folder / "c.xml"


def meson_report(folder, skip):
    (folder / "meson.build").write_text(
        "project('p')\ntest('a', find_program('true'))\n"
        f"test('b', find_program('echo'), args: '{skip}', protocol: 'tap')"
    )
    subprocess.run("meson setup build && meson test -C build", shell=True, cwd=folder, check=True)
    return folder / "build/meson-logs/testlog.junit.xml"


@pytest.mark.parametrize("reason", REASONS)
@pytest.mark.parametrize("skip", PYTEST_SKIPS + TAP_SKIPS)
def test_only_listed_skips_pass(skip, reason, tmp_path, monkeypatch):
    report = (meson_report if skip in TAP_SKIPS else pytest_report)(tmp_path, skip.format(reason))
    monkeypatch.delenv("ATTN_ALLOWED_SKIPS", raising=False)
    assert count_results.main([report]) == 0
    monkeypatch.setenv("ATTN_ALLOWED_SKIPS", str(ROOT / ".ci/allowed-skips"))
    assert count_results.main([report]) == REASONS[reason]


def test_cases_left_out_for_lack_of_time_are_counted(tmp_path, capsys):
    report = meson_report(
        tmp_path, "1..2\\nok 1 - b: only 3 of 10 cases\\nok 2 - c: only 1 of 2 cases"
    )
    assert count_results.main([report]) == 0
    assert "left out 8 cases for lack of time" in capsys.readouterr().out
