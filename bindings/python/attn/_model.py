"""A whole encoder-decoder, in one file."""

from __future__ import annotations

import ctypes
from collections.abc import MutableMapping
from typing import TYPE_CHECKING, Any, Literal

from . import _structs as c
from ._architecture import TransformerOptions, model_config, model_options
from ._arrays import Floats
from ._assets import Assets
from ._attention import Mode, Score
from ._batches import listed
from ._claims import claimed
from ._decoder import Wiring
from ._errors import check
from ._file import saved_bytes
from ._handle import Pointer
from ._inference import Inference
from ._library import lib
from ._linear import Activation
from ._marshal import Bytes, Path, c_bytes, c_path, choice, sized
from ._module import Module, Precision
from ._recurrent import CellKind
from ._request import SourceOptions
from ._runnable import Sentences
from ._speech import Transcribing
from ._translating import Translating

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Model(Module, Translating, Transcribing):
    """Embeddings, an encoder and a decoder. The defaults give a small RNNsearch.

    Sentences are text if the model has tokenizers among its `assets`, or else token ids. A
    Transformer is `embedding_dim` wide, and ignores the arguments about cells, states and readouts.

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
        decoder_layers: The number of stacked cells in the decoder. A Transformer may have none.
        bidirectional: Whether the encoder reads in both directions.
        cell: As for `Cell`.
        wiring: As for `Decoder`.
        score: As for `Attention`, or "none" for no attention. By default "additive", or in a
            Transformer "scaled".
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
        architecture: "recurrent" or "transformer". The arguments after `seed` are the latter's.
        seed: For the first parameters; random by default.
        feed_forward_dim: By default 4 `embedding_dim`.
        activation: The feed-forward's; "relu" by default.
        gated: Whether the feed-forward is, as for `Linear`.
        bias: Whether the layers have biases; by default they do.
        output_bias: Whether the output projection then has one too; by default it does.
        decoder_heads: By default `heads`.
        decoder_feed_forward_dim: By default `feed_forward_dim`.
        positions: "sinusoidal" (the default), "learned", "relative" as in T5, "relative_by_layer"
            as in UMT5, or "fairseq" as in M2M100.
        max_positions: The most tokens on a side; by default any.
        position_buckets: For relative positions; 32 by default.
        position_distance: From this distance on, all share a bucket; 128 by default.
        post_norm: Whether a norm follows each residual sum, in place of preceding its sublayer.
        rms_norm: Whether the norms are RMS norms.
        embedding_norm: Whether a norm follows the embeddings.
        norm_epsilon: 1e-5 by default.
        scale_embedding: Whether embeddings are multiplied by the root of their width.
        scale_output: Whether the last states are divided by it.
        mel_bins: Above 0 for a model that hears speech, as Whisper does.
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
        score: Score | Literal["none"] | None = None,
        mode: Mode = "soft",
        attention_dim: int | None = None,
        heads: int = 1,
        readout_dim: int = 256,
        readout_activation: Activation = "maxout",
        first_state: Literal["bridge", "last", "zero", "mean"] = "bridge",
        fixed_context: Literal["both", "forward", "none"] = "both",
        tie_output: bool = False,
        tie_source: bool = False,
        architecture: Literal["recurrent", "transformer"] = "recurrent",
        seed: int | None = None,
        **transformer: Unpack[TransformerOptions],
    ) -> None:
        arguments = dict(locals())
        for name in transformer.keys() - TransformerOptions.__annotations__.keys():
            raise TypeError(f"Model() got an unexpected keyword argument {name!r}")
        self._setup(arguments.pop("transformer") | arguments)

    def _create(self, config: dict[str, Any]) -> None:
        handle = Pointer(lib.attn_model_free)
        check(lib.attn_model_create(model_options(config), handle))
        self._own(handle)

    def _own(self, handle: Pointer) -> None:
        self._adopt(handle, lib.attn_model_parameters)
        self._assets = Assets(handle)
        resolved = sized(c.ModelOptions)
        check(lib.attn_model_get_options(handle, resolved))
        self._config = model_config(resolved)

    def _become(self, handle: Pointer) -> Model:
        """In place of the constructor, take a model that has its parameters."""
        self._seed = None
        self._own(handle)
        self._internal = {*vars(self), "_internal"}
        return self

    @classmethod
    def _around(cls, handle: Pointer) -> Model:
        return cls.__new__(cls)._become(handle)

    @classmethod
    def load(
        cls,
        source: Path | Bytes,
        *,
        precision: Precision | None = None,
        adapter: Path | None = None,
    ) -> Model:
        """Load a model file or a checkpoint, from its path or its bytes, or a pretrained folder.

        The `precision`, as for `convert`, is by default a file's own, and "float32" for a folder.
        `adapter` is the folder of a LoRA adapter to merge into a pretrained folder's weights. One
        that lies beside them is merged without it.
        """
        handle, args = Pointer(lib.attn_model_free), sized(c.LoadArgs)
        if isinstance(source, Bytes):
            if adapter is not None:
                raise ValueError("adapter: applies to a pretrained folder, not to a file's bytes")
            check(lib.attn_model_load_memory(*c_bytes(source), handle))
            model = cls._around(handle)
            return model if precision is None else model.convert(precision)
        if precision is not None:
            code = ctypes.c_int32(choice(precision, "precision", c.PRECISION))
            args.precision = ctypes.addressof(code)
        args.adapter = None if adapter is None else c_path(adapter)
        check(lib.attn_model_load_with(c_path(source), args, handle))
        return cls._around(handle)

    def save(self, path: Path, *, format: Literal["attn", "transformers"] = "attn") -> None:
        """Save the model and its assets, atomically: on failure, what `path` held survives.

        "attn" writes one file. "transformers" writes a model that came from a pretrained folder as
        such a folder again. To write over a pretrained folder's files, or over the model of a
        training that is running, is an OSError.
        """
        writers = {"attn": lib.attn_model_save, "transformers": lib.attn_model_export}
        choice(format, "format", list(writers))
        if format == "transformers":
            self._store_language_token()
        check(claimed(self._uses, (), writers[format], self._ready(), c_path(path)))

    def _store_language_token(self) -> None:
        """libattn has no tokenizer, and must be told the id of a stored target language."""
        code = self._assets.get("target.language", b"").decode()
        if code and f"language.{code}" not in self._assets and self._has_languages():
            ids = self.tokenize("", source_prefix="", source_language=code)
            (token,) = {*ids} - {self._config["end_id"]}
            self._assets[f"language.{code}"] = str(token).encode()

    def encode(self, sources: Sentences, **options: Unpack[SourceOptions]) -> list[Floats]:
        """Return the encoder's last states for each source: an array [tokens, width].

        A text has the tokens that `tokenize` gives it. The keywords are those of `translate`.
        """
        return Inference(self, options, SourceOptions).encode(listed(sources, "sources"))

    @property
    def assets(self) -> MutableMapping[str, bytes]:
        """Bytes saved with the model, by name.

        "source.tokenizer" and "target.tokenizer" are SentencePiece models. "source.vocabulary" and
        "target.vocabulary" are the tokens in order, each ending in a newline.
        """
        return self._assets

    def __getstate__(self) -> dict[str, Any]:
        if "architecture" not in self._config and self.precision == "float32":
            return super().__getstate__() | {"assets": dict(self._assets)}
        # Forced and banned tokens, and converted weights, leave the library only in a file.
        return {"file": saved_bytes(self.save), "attributes": self._added()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "file" in state:
            handle = Pointer(lib.attn_model_free)
            check(lib.attn_model_load_memory(*c_bytes(state["file"]), handle))
            vars(self._become(handle)).update(state["attributes"])
        else:
            super().__setstate__(state)
            self._assets.update(state["assets"])
