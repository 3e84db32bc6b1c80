"""Markdown tables, printed a row at a time."""


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row("---", *["---:"] * (len(columns) - 1))


def milliseconds(seconds: float | None) -> str:
    """Three significant digits; nothing for a job that was not done."""
    return "" if seconds is None else f"{float(f'{seconds * 1e3:.3g}'):g}"
