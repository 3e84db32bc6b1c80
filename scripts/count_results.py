"""Names the failures in some JUnit files, and ends with 'N passed, N failed, N skipped'."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def main(paths: list[str]) -> int:
    counts: Counter[str] = Counter()
    for path in map(Path, paths):
        for case in ElementTree.parse(path).iter("testcase"):
            result = outcome(case)
            counts[result] += 1
            if result != "passed":
                print(f"{result.upper()} {path.stem}:", case.get("classname", ""), case.get("name"))
    print(", ".join(f"{counts[result]} {result}" for result in ("passed", "failed", "skipped")))
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
