"""Reads the public headers, for the man pages, the ABI pins and their tests.

The headers keep to a plain style, and a declaration outside it is an error, never left out.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADERS = ROOT / "include" / "attn"

_COMMENT = r"/\*(?:(?!\*/).)*\*/"
_ITEM = re.compile(
    rf"""(?P<comment>{_COMMENT})
    | \#define\ (?P<constant>ATTN_\w+)\ (?P<value>\d+\b|\(-\d+\))
    | \#[^\n]* | ATTN_(?:BEGIN|END)_DECLS
    | ATTN_API\ (?P<function>[^;]*);
    | enum\ (?P<enum>\w+)\ \{{(?P<enumerators>(?:{_COMMENT}|[^}}])*)\}};
    | typedef\ struct\ (?P<struct>\w+)\ \{{(?P<fields>(?:{_COMMENT}|[^}}])*)\}}\ \w+;
    | (?P<typedef>typedef\ [\w ]+;)
    | (?P<unknown>\S[^\n]*)""",
    re.DOTALL | re.VERBOSE,
)


@dataclass
class Member:
    """A struct's field, or an enumerator."""

    name: str
    declaration: str
    text: str


@dataclass
class Item:
    """A declaration and its comment, or a note: a comment that stands alone."""

    kind: str  # function, struct, enum, constant, typedef or note
    name: str
    declaration: str
    text: str
    since: str = ""
    members: list[Member] = field(default_factory=list)

    @property
    def value(self) -> int:
        """A constant's."""
        return int(self.declaration.split()[-1].strip("()"))


@dataclass
class Header:
    """A header's opening comment, and its items in order."""

    name: str
    text: str
    items: list[Item]


def _prose(comment: str) -> str:
    body = re.sub(r"^/\*(\*<?)?|\*/$", "", comment)
    return re.sub(r"(?m)^ \*( |$)", "", body).strip()


def _members(body: str) -> list[Member]:
    members: list[Member] = []
    text = ""
    for piece in map(str.strip, re.findall(rf"(?s){_COMMENT}|(?:\([^)]*\)|[^;,/])+", body)):
        if piece.startswith("/**<"):
            members[-1].text = _prose(piece)
        elif piece.startswith("/*"):
            text = _prose(piece)
        elif piece:
            name = re.findall(r"\w+", re.split(r"[=\[)]", piece)[0])[-1]
            members.append(Member(name, " ".join(piece.split()), text))
            text = ""
    return members


def _item(match: re.Match[str], text: str) -> Item | None:
    if match["function"]:
        declaration = " ".join(match["function"].split())
        name = re.findall(r"(\w+)\(", declaration)[0]
        text, _, since = text.partition("@since")
        return Item("function", name, declaration, text.strip(), since.strip())
    if match["enum"]:
        return Item("enum", match["enum"], "", text, members=_members(match["enumerators"]))
    if match["struct"]:
        return Item("struct", match["struct"], "", text, members=_members(match["fields"]))
    if match["constant"]:
        return Item("constant", match["constant"], match[0], text)
    if match["typedef"]:
        return Item("typedef", match[0][:-1].split()[-1], match[0], text)
    return None


def read_header(path: Path) -> Header:
    """Parse one header."""
    header = Header(path.stem, "", [])
    text = ""
    for match in _ITEM.finditer(path.read_text(encoding="utf-8")):
        comment = match["comment"] or ""
        if match["unknown"]:
            raise ValueError(f"{path}: cannot read: {match[0]}")
        if comment.startswith("/** @file"):
            header.text = _prose(comment).removeprefix("@file").strip()
        elif comment.startswith("/**<"):
            header.items[-1].text = _prose(comment)
        elif comment.startswith("/**"):
            text = _prose(comment)
        elif comment:
            header.items.append(Item("note", "", "", _prose(comment)))
        elif item := _item(match, text):
            header.items.append(item)
            text = ""
    return header


def read_headers() -> list[Header]:
    """Parse every public header."""
    return [read_header(path) for path in sorted(HEADERS.glob("*.h"))]


@dataclass(frozen=True)
class Library:
    """One of the two shared libraries."""

    name: str  # As for pkg-config.
    folder: str
    header: str  # The one that includes all of its own.
    debian_package: str

    def owns(self, header: Header) -> bool:
        return (header.name in ("text", "speech")) == (self.folder == "text")

    def node(self, release: str) -> str:
        return f"{self.name.upper().replace('-', '_')}_{release}"


CORE = Library("attn", "lib", "attn", "libattn1")
TEXT = Library("attn-text", "text", "speech", "libattn-text1")
LIBRARIES = (CORE, TEXT)


def declared(kind: str, library: Library | None = None) -> list[Item]:
    """The items of one kind, in a library's headers or in all."""
    headers = [header for header in read_headers() if not library or library.owns(header)]
    return [item for header in headers for item in header.items if item.kind == kind]


def version_nodes(library: Library = CORE) -> dict[str, str]:
    """The version script: each symbol's node, such as ATTN_1.0."""
    script = (ROOT / library.folder / f"lib{library.name}.map").read_text(encoding="utf-8")
    return {
        symbol: node
        for node, body in re.findall(r"(\S+) \{([^}]*)\}", script)
        for symbol in re.findall(r"(\w+);", body)
    }
