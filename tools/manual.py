#!/usr/bin/env python3
"""Writes attn's man page, taking the options from the program's --help so that they stay true.

    manual.py TEMPLATE VERSION [PROGRAM]

A cross build gives no program, and the page then refers to --help.
"""

import re
import subprocess
import sys
from pathlib import Path


def escape(text: str) -> str:
    """Makes text safe on a line of roff, and keeps its options fit to copy."""
    text = re.sub(r"--[\w-]+", lambda option: option[0].replace("-", r"\-"), text)
    return r"\&" + text.replace("'", r"\(aq")


def options(program: str, command: str) -> str:
    """Turns the headings and options of a command's help into roff."""
    done = subprocess.run([program, command, "--help"], capture_output=True, text=True, check=False)
    if done.returncode and command == "transcribe":  # It was built without it, and says why.
        return f".PP\n{escape(done.stderr.strip())}"
    done.check_returncode()
    shown = done.stdout
    lines = []
    for line in re.sub(r"\n {8,}", " ", shown).splitlines():
        if re.fullmatch(r"[A-Z][a-z ]+:", line):
            lines.append(f".SS {line[:-1]}")
        elif option := re.fullmatch(r"  (--\S+)( [A-Z]\S*)? +(.*)", line):
            name, value, text = option.groups("")
            lines += [".TP", rf"\fB{escape(name)}\fI{value}\fR", escape(text)]
    return "\n".join(lines)


def main() -> None:
    """Prints the page."""
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    template, version, *program = sys.argv[1:]

    def fill(place: re.Match[str]) -> str:
        if program:
            return options(program[0], place[1])
        return f".PP\n.B attn {place[1]} \\-\\-help\nlists the options."

    page = Path(template).read_text("utf-8").replace("@VERSION@", version)
    sys.stdout.write(re.sub(r"@OPTIONS (\w+)@", fill, page))


if __name__ == "__main__":
    main()
