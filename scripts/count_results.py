"""Names the failures in some JUnit files, and ends with 'N passed, N failed, N skipped'.

If ATTN_ALLOWED_SKIPS names a list such as .ci/allowed-skips, any other skip is a failure.
The C tests that left out cases for lack of time (ATTN_TEST_SECONDS) are named too.
"""

import os
import re
import sys
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def reason(case: ElementTree.Element) -> str:
    """pytest gives a skip's reason as its text, and Meson in the name or the output."""
    return " ".join(" ".join([case.get("name", ""), *case.itertext()]).split())


def is_allowed(check: str, why: str) -> bool:
    if not (path := os.environ.get("ATTN_ALLOWED_SKIPS")):
        return True
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    entries = (line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))
    return any(fnmatch(check, checks) and part in why for checks, part in entries)


def main(paths: list[str]) -> int:
    counts: Counter[str] = Counter()
    left_out: Counter[str] = Counter()
    for path in map(Path, paths):
        for case in ElementTree.parse(path).iter("testcase"):
            result, name = outcome(case), f"{case.get('classname', '')} {case.get('name')}"
            if result == "skipped" and not is_allowed(path.stem, reason(case)):
                result, name = "failed", f"a skip that is not allowed: {reason(case)}"
            counts[result] += 1
            if result != "passed":
                print(f"{result.upper()} {path.stem}: {name}")
            elif ran := re.search(r"only (\d+) of (\d+) cases", name):
                left_out[path.stem] += int(ran[2]) - int(ran[1])
                print(f"SHORTENED {path.stem}: {name}")
    for check, cases in left_out.items():
        print(f"{check} left out {cases} cases for lack of time")
    print(", ".join(f"{counts[result]} {result}" for result in ("passed", "failed", "skipped")))
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
