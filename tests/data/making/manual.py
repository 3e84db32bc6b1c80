"""Keeps the command's options and the manual's programs, for later releases to be held to.

manual.py FOLDER     with ATTN_COMMAND; the folder is named for the release
"""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BLOCK = r"^```(?:c|python)\n.*?^```\n(?:\s*^```text\n.*?^```\n)?"
COMMANDS = "train", "translate", "generate", "transcribe", "align", "convert", "info"
# Pages whose programs each stand alone, and pages that are one program, with who runs them.
SEPARATE = "README.md", "docs/c.md", "docs/text.md", "docs/speech.md"
WHOLE = {"python.md": "tests/python", "migrating.md": "tests/peers"}
KEPT = "They are kept as they were published, and `{}` runs them on each later release.\n"


def programs(page):
    return re.findall(BLOCK, (ROOT / page).read_text("utf-8"), re.S | re.M)


def options(command):
    shown = subprocess.check_output([os.environ["ATTN_COMMAND"], command, "--help"], text=True)
    found = re.findall(r"^ +(?:-\w, )?(--[\w-]+)", shown, re.M)
    return " ".join(option for option in dict.fromkeys(found) if option != "--help")


def keep(folder):
    (folder / "flags.txt").write_text("".join(f"{each}: {options(each)}\n" for each in COMMANDS))
    others = [path for path in folder.parent.glob("*/manual.md") if path.parent != folder]
    earlier = {program for path in others for program in programs(path)}
    parts = [f"# The new programs of release {folder.name}'s manual\n", KEPT.format("tests/docs")]
    for page in SEPARATE:
        if new := [program for program in programs(page) if program not in earlier]:
            parts += f"## {page}\n", *new
    (folder / "manual.md").write_text("\n".join(parts), "utf-8")
    for page, tests in WHOLE.items():
        parts = [f"# The programs of release {folder.name}'s docs/{page}\n", KEPT.format(tests)]
        (folder / page).write_text("\n".join(parts + programs(f"docs/{page}")), "utf-8")


if __name__ == "__main__":
    keep(Path(sys.argv[1]).resolve())
