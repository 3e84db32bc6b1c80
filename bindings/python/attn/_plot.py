"""Attention weights as a heat map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ._arrays import ArrayLike, floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_INCHES_PER_TOKEN = 0.3
_MOST_INCHES = 40.0
# matplotlib's own font has no Chinese, Japanese or Korean.
_FALLBACK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
    "Droid Sans Fallback",
)


def plot_alignment(
    weights: ArrayLike,
    source: Sequence[str] | None = None,
    target: Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw `weights` [target, source] with matplotlib, white for strong, and return the axes.

    `source` and `target` label the columns and rows. Without `ax` it makes a pyplot figure, which
    a notebook shows by itself; elsewhere call `pyplot.show()` or `ax.figure.savefig(path)`.
    """
    matrix = floats(weights, "weights")
    if matrix.ndim != 2 or not matrix.size:
        raise ValueError(f"weights: shape {list(matrix.shape)}, but must be [target, source]")
    rows, columns = matrix.shape
    for name, labels, count in (("source", source, columns), ("target", target, rows)):
        if labels is not None and len(labels) != count:
            raise ValueError(f"{name}: {len(labels)} labels, but the weights have {count}")
    try:
        from matplotlib import font_manager, rcParams
    except ImportError as error:
        raise ImportError("plots need matplotlib: pip install matplotlib") from error
    if ax is None:
        from matplotlib import pyplot

        size = [min(1.5 + _INCHES_PER_TOKEN * count, _MOST_INCHES) for count in (columns, rows)]
        ax = pyplot.figure(figsize=(size[0], size[1]), layout="constrained").add_subplot()

    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = [*rcParams["font.family"], *(name for name in _FALLBACK_FONTS if name in installed)]
    plain: dict[str, Any] = {"fontfamily": fonts, "parse_math": False, "usetex": False}
    ax.imshow(matrix, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
    ax.xaxis.tick_top()
    ax.tick_params(length=0)
    ax.set_xticks(range(columns), _labels(source, columns), rotation=90, **plain)
    ax.set_yticks(range(rows), _labels(target, rows), **plain)
    return ax


def _labels(labels: Sequence[str] | None, count: int) -> list[str]:
    """SentencePiece's mark for a space is dropped, unless it is the whole token."""
    names = map(str, range(count) if labels is None else labels)
    return [name.removeprefix("\N{LOWER ONE EIGHTH BLOCK}") or name for name in names]
