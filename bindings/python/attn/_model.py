"""A whole encoder-decoder, in one file."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Iterable, Iterator, MutableMapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

import numpy as np

from . import _structs as c
from ._arrays import FLOAT32, INT32, INT64, Array, ArrayLike, padded
from ._assets import Assets, Lexicon
from ._attention import Mode, Score
from ._claims import claimed
from ._context import ELEMENT, STEP, run
from ._decoder import Wiring
from ._errors import check
from ._handle import Pointer
from ._hypothesis import Hypothesis, new_results, read_results
from ._library import lib
from ._linear import Activation
from ._marshal import (
    Bytes,
    Path,
    c_bytes,
    c_path,
    choice,
    flags,
    integer,
    options,
    packer,
    seed_or_random,
    shape_of,
    sized,
    values_in,
)
from ._module import Module
from ._recurrent import CellKind
from ._search import SearchOptions, rows_searched, search_options, token_row

if TYPE_CHECKING:
    from typing_extensions import Unpack

#: Each sentence is text, or token ids that end with the end token.
Sentences: TypeAlias = Iterable[str | ArrayLike]
Side: TypeAlias = Literal["source", "target"]

_batch_args = packer(c.Batch)


class Model(Module):
    """Embeddings, an encoder and a decoder. The defaults give a small RNNsearch.

    Sentences are text if the model has tokenizers among its `assets`, or else token ids.

    Args:
        source_vocabulary: The number of source tokens.
        target_vocabulary: The number of target tokens.
        start_id: The decoder's first input.
        end_id: The token that ends sources and targets.
        embedding_dim: The width of both sides' embeddings.
        encoder_dim: The width of one direction of the encoder.
        decoder_dim: By default `encoder_dim`, or the annotations' width if the score or the first
            state needs that.
        encoder_layers: The number of stacked layers in the encoder.
        decoder_layers: The number of stacked cells in the decoder.
        bidirectional: Whether the encoder reads in both directions.
        cell: As for `Cell`.
        wiring: As for `Decoder`.
        score: As for `Attention`, or "none" for no attention.
        mode: As for `Attention`.
        attention_dim: The attention's `hidden_dim`; by default `decoder_dim`.
        heads: With more than 1, queries, keys, values and contexts are all projected.
        readout_dim: The width of the layer before the output projection; 0 for none.
        readout_activation: That layer's activation.
        first_state: The decoder starts from a projection of the encoder's backward state
            ("bridge") or of its mean annotation ("mean"), from its "last" states, or from "zero".
        fixed_context: Without attention, the context is the last states of "both" directions,
            that of the "forward" one, or "none".
        tie_output: Whether the target embedding is the output matrix too.
        tie_source: Whether the target embedding serves the source too.
        seed: For the first parameters; random by default.
    """

    def __init__(
        self,
        source_vocabulary: int,
        target_vocabulary: int,
        *,
        start_id: int = 2,
        end_id: int = 3,
        embedding_dim: int = 256,
        encoder_dim: int = 256,
        decoder_dim: int | None = None,
        encoder_layers: int = 1,
        decoder_layers: int = 1,
        bidirectional: bool = True,
        cell: CellKind = "gru",
        wiring: Wiring = "bahdanau",
        score: Score | Literal["none"] = "additive",
        mode: Mode = "soft",
        attention_dim: int | None = None,
        heads: int = 1,
        readout_dim: int = 256,
        readout_activation: Activation = "maxout",
        first_state: Literal["bridge", "last", "zero", "mean"] = "bridge",
        fixed_context: Literal["both", "forward", "none"] = "both",
        tie_output: bool = False,
        tie_source: bool = False,
        seed: int | None = None,
    ) -> None:
        self._setup(locals())

    def _create(self, config: dict[str, Any]) -> None:
        config["unidirectional"] = not config.pop("bidirectional")
        config["flags"] = flags(c.MODEL_FLAGS, **{n: config.pop(n) for n in c.MODEL_FLAGS})
        settings = options(c.ModelOptions, lib.attn_model_options_init, **config)
        handle = Pointer(lib.attn_model_free)
        check(lib.attn_model_create(settings, handle))
        self._own(handle)

    def _own(self, handle: Pointer) -> None:
        self._adopt(handle, lib.attn_model_parameters)
        self._assets = Assets(handle)
        resolved = sized(c.ModelOptions)
        check(lib.attn_model_get_options(handle, resolved))
        config = values_in(resolved)
        bits = config.pop("flags")
        config |= {name: bool(bits >> bit & 1) for bit, name in enumerate(c.MODEL_FLAGS)}
        config["bidirectional"] = not config.pop("unidirectional")
        self._config = config

    @classmethod
    def _around(cls, handle: Pointer) -> Model:
        model = cls.__new__(cls)
        model._seed = None
        model._own(handle)
        model._internal = {*vars(model), "_internal"}
        return model

    @classmethod
    def load(cls, source: Path | Bytes) -> Model:
        """Load a model file or a checkpoint, from its path or its bytes."""
        handle = Pointer(lib.attn_model_free)
        if isinstance(source, Bytes):
            check(lib.attn_model_load_memory(*c_bytes(source), handle))
        else:
            check(lib.attn_model_load(c_path(source), handle))
        return cls._around(handle)

    def save(self, path: Path) -> None:
        """Save the model and its assets, atomically: on failure, what `path` held survives."""
        check(claimed(self._uses, (), lib.attn_model_save, self._ready(), c_path(path)))

    @property
    def assets(self) -> MutableMapping[str, bytes]:
        """Bytes saved with the model, by name.

        "source.tokenizer" and "target.tokenizer" are SentencePiece models. "source.vocabulary" and
        "target.vocabulary" are the tokens in order, each ending in a newline.
        """
        return self._assets

    def tokenize(self, text: str, side: Side = "source") -> list[int]:
        """Return the token ids of `text`, and the end token."""
        return [*self._lexicon(side).encode(text), self._config["end_id"]]

    @overload
    def translate(
        self,
        sources: Sentences,
        *,
        n_best: None = None,
        batch_size: int = 32,
        **options: Unpack[SearchOptions],
    ) -> list[Hypothesis]: ...

    @overload
    def translate(
        self,
        sources: Sentences,
        *,
        n_best: int,
        batch_size: int = 32,
        **options: Unpack[SearchOptions],
    ) -> list[list[Hypothesis]]: ...

    def translate(
        self,
        sources: Sentences,
        *,
        n_best: int | None = None,
        batch_size: int = 32,
        **options: Unpack[SearchOptions],
    ) -> list[Hypothesis] | list[list[Hypothesis]]:
        """Return each source's best hypothesis, or with `n_best` a list of that many, best first.

        Sources of like length are decoded `batch_size` at a time. Blank text gives an empty
        hypothesis. The keywords are those of `SearchOptions`; `prefixes` may be text too.
        """
        given = _listed(sources, "sources")
        rows = self._token_rows(given, "source")
        shared: dict[str, Any] = {**options, "seed": seed_or_random(options.get("seed"))}
        own = self._take_per_source(shared, len(rows))
        attends, count = self._config["score"] != "none", 1 if n_best is None else n_best
        blank = {i for i, row in enumerate(rows) if isinstance(given[i], str) and len(row) == 1}
        found = {i: [_empty_hypothesis()] for i in blank}
        for chosen in _batches(rows, batch_size, blank):
            theirs = {name: [values[i] for i in chosen] for name, values in own.items()}
            settings = search_options(shared | theirs, attends, n_best=count)
            batch, results = pack_batch([rows[i] for i in chosen], None), new_results()
            call = lib.attn_model_translate, self._ready(), batch, settings, results
            longest = len(rows[chosen[-1]])
            cost = self._cost(len(chosen) * rows_searched(settings, longest), len(chosen), longest)
            run(cost, self._uses, (), *call)
            for i, hypotheses in zip(chosen, read_results(results), strict=True):
                found[i] = [self._spell(hypothesis, rows[i]) for hypothesis in hypotheses]
        ordered = [found[i] for i in range(len(rows))]
        return [hypotheses[0] for hypotheses in ordered] if n_best is None else ordered

    def score(
        self, sources: Sentences, targets: Sentences, *, batch_size: int = 32
    ) -> list[Hypothesis]:
        """Return each target as a hypothesis, with its log-probability and attention weights."""
        source_rows, target_rows = self._pairs(sources, targets)
        found = {}
        for chosen in _batches(target_rows, batch_size, set()):
            batch = pack_batch([source_rows[i] for i in chosen], [target_rows[i] for i in chosen])
            results = new_results()
            cost = self._batch_cost(batch)
            run(cost, self._uses, (), lib.attn_model_score, self._ready(), batch, results)
            for i, (hypothesis,) in zip(chosen, read_results(results), strict=True):
                found[i] = self._spell(hypothesis, source_rows[i])
        return [found[i] for i in range(len(found))]

    def _cost(self, rows: int, sources: int, length: int) -> int:
        """What it costs to encode sources of that length, and to step `rows` in all over them."""
        widths: int = self._config["attention_dim"] + self._config["encoder_dim"]
        return (rows + sources * length) * (STEP + self._size + ELEMENT * widths * length)

    def _batch_cost(self, batch: ctypes.Structure) -> int:
        sources, length = shape_of(batch.source.contents)
        return self._cost(math.prod(shape_of(batch.target.contents)), sources, length)

    def _lexicon(self, side: Side) -> Lexicon:
        choice(side, "side", ("source", "target"))
        return self._assets.lexicon(side, self._config[f"{side}_vocabulary"])

    def _token_rows(self, sentences: Sentences, side: Side) -> list[Array]:
        return [
            token_row(self.tokenize(row, side) if isinstance(row, str) else row, f"{side}s[{i}]")
            for i, row in enumerate(_listed(sentences, f"{side}s"))
        ]

    def _pairs(self, sources: Sentences, targets: Sentences) -> tuple[list[Array], list[Array]]:
        rows = self._token_rows(sources, "source"), self._token_rows(targets, "target")
        if len(rows[0]) != len(rows[1]):
            raise ValueError(f"there are {len(rows[0])} sources, but {len(rows[1])} targets")
        return rows

    def _take_per_source(self, options: dict[str, Any], count: int) -> dict[str, list[Any]]:
        """Remove and return the options that have an entry for each source."""
        taken = {}
        for name in ("prefixes", "streams", "source_lengths"):
            if (values := options.pop(name, None)) is not None:
                taken[name] = _listed(values, name)
                if len(taken[name]) != count:
                    raise ValueError(f"{name}: {len(taken[name])} entries for {count} sources")
        for i, prefix in enumerate(taken.get("prefixes", ())):
            if isinstance(prefix, str):
                taken["prefixes"][i] = self._lexicon("target").encode(prefix)
        return taken

    def _spell(self, hypothesis: Hypothesis, source: Array) -> Hypothesis:
        target, tokens = self._lexicon("target"), hypothesis.tokens
        hypothesis.text = target.decode(tokens[: None if hypothesis.cut_off else -1].tolist())
        hypothesis.pieces = target.pieces(tokens)
        hypothesis.source_pieces = self._lexicon("source").pieces(source)
        return hypothesis

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"assets": dict(self._assets)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._assets.update(state["assets"])


def pack_batch(sources: list[Array], targets: list[Array] | None) -> ctypes.Structure:
    def side(rows: list[Array]) -> tuple[Array, Array]:
        return padded(rows, 0), np.fromiter(map(len, rows), INT64)

    return _batch_args(0, *side(sources), *((None, None) if targets is None else side(targets)))


def _listed(values: Iterable[Any], name: str) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"{name}: must be a list, not one {type(values).__name__}")
    return list(values)


def _batches(rows: list[Array], size: int, skipped: set[int]) -> Iterator[list[int]]:
    """Yield the indices of rows of like length."""
    if integer(size, "batch_size") < 1:
        raise ValueError(f"batch_size: {size}, but must be at least 1")
    order = sorted((i for i in range(len(rows)) if i not in skipped), key=lambda i: len(rows[i]))
    for first in range(0, len(order), size):
        yield order[first : first + size]


def _empty_hypothesis() -> Hypothesis:
    return Hypothesis(
        tokens=np.empty(0, INT32),
        token_scores=np.empty(0, FLOAT32),
        log_probability=0.0,
        score=0.0,
        cut_off=False,
        weights=np.empty((0, 0), FLOAT32),
        text="",
        pieces=[],
        source_pieces=[],
    )
