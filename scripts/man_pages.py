"""Writes the API's manual: a page for each header, and a link to it for each of its functions.

python3 scripts/man_pages.py FOLDER VERSION [DEPFILE]
"""

import re
import shutil
import sys
import textwrap
from pathlib import Path

from public_api import HEADERS, LIBRARIES, Header, Item, read_headers

OVERVIEW = "libattn"


def page_name(header: Header) -> str:
    return OVERVIEW if header.name == "attn" else f"attn_{header.name}"


def escape(line: str) -> str:
    for character, glyph in ("\\", "\\e"), ("-", "\\-"), ("'", "\\(aq"), ("^", "\\(ha"):
        line = line.replace(character, glyph)
    return re.sub(r"^(?=\.)", r"\\&", line.replace("~", "\\(ti"))


def literal(lines: list[str]) -> list[str]:
    return [".EX", *map(escape, lines), ".EE"]


def prose(text: str, separator: str = ".PP") -> list[str]:
    """Paragraphs, of which indented ones are kept as they are."""
    lines: list[str] = []
    for paragraph in filter(None, text.split("\n\n")):
        lines += [separator] if lines else []
        if paragraph.startswith("  "):
            lines += literal(paragraph.splitlines())
            continue
        marked = re.sub(r"`([^`]*)`", r"\\fI\1\\fP", escape(" ".join(paragraph.split())))
        lines.append(re.sub(r"\b(attn_\w+|ATTN_\w+)", r"\\%\\fB\1\\fP", marked))
    return lines


def prototype(item: Item) -> list[str]:
    """Broken between parameters only."""
    unbreakable = item.declaration.replace(" ", "\0").replace(",\0", ", ") + ";"
    if len(unbreakable.split()[0]) > 70:
        unbreakable = unbreakable.replace("(", "( ", 1)
    lines = textwrap.wrap(unbreakable, 70, subsequent_indent="    ", break_long_words=False)
    return literal([line.replace("\0", " ") for line in lines])


def describe(item: Item) -> list[str]:
    if item.kind == "function":
        text = prose(f"{item.text}\n\nSince {item.since}.")
        return [f".SS {item.name}", *prototype(item), ".PP", *text]
    title = escape(item.declaration) or f"{item.kind} {item.name}"
    lines = [f'.SS "{title}"', *prose(item.text)]
    for member in item.members:
        lines += [".TP", f'.B "{escape(member.declaration)}"']
        lines += prose(member.text, ".IP") or ["\\&"]
    return lines


def page(header: Header, others: list[Header], version: str) -> str:
    name = page_name(header)
    functions = [item for item in header.items if item.kind == "function"]
    notes = [item.text for item in header.items if item.kind == "note"]
    types = [item for item in header.items if item.kind not in ("function", "note")]
    names = ", ".join([name, *(item.name for item in functions)])
    summary = " ".join(header.text.split("\n\n")[0].removeprefix(f"{OVERVIEW}: ").split())
    (library,) = (each for each in LIBRARIES if each.owns(header))
    related = [page_name(other) for other in others] if name == OVERVIEW else [OVERVIEW]

    lines = [f'.TH {name.upper()} 3 "" "libattn {version}" "libattn manual"', ".nh", ".ad l"]
    lines += [".SH NAME", f"{names} \\- {escape(summary.rstrip('.'))}"]
    lines += [".SH SYNOPSIS", f".B #include <attn/{header.name}.h>", ".PP"]
    lines += [
        "Compile and link with the flags from",
        f'.BR "{escape(f"pkg-config --cflags --libs {library.name}")}" .',
    ]
    lines += [".SH DESCRIPTION", *prose("\n\n".join([header.text, *notes]))]
    for title, items in ('"TYPES AND CONSTANTS"', types), ("FUNCTIONS", functions):
        lines += [f".SH {title}"] if items else []
        lines += [line for item in items for line in describe(item)]
    lines += ['.SH "SEE ALSO"', ",\n".join(f".BR {other} (3)" for other in related)]
    return "\n".join(lines) + "\n"


def main() -> None:
    folder, version = Path(sys.argv[1]), sys.argv[2]
    if folder.name != "man3":
        sys.exit(f"{folder}: the folder is replaced, and must be named man3")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    headers = read_headers()
    for header in headers:
        name = page_name(header)
        others = [other for other in headers if other is not header]
        (folder / f"{name}.3").write_text(page(header, others, version), encoding="utf-8")
        for item in header.items:
            if item.kind == "function":
                (folder / f"{item.name}.3").write_text(f".so man3/{name}.3\n", encoding="utf-8")
    if len(sys.argv) > 3:
        sources = (str(path).replace(" ", "\\ ") for path in sorted(HEADERS.glob("*.h")))
        Path(sys.argv[3]).write_text(f"{folder}: {' '.join(sources)}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
