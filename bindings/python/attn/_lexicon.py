"""What a model's assets say about its tokens."""

from collections.abc import Mapping

import numpy as np

from ._arrays import INT32, Integers
from ._errors import BadFileError
from ._handle import Pointer
from ._hypothesis import Hypothesis
from ._marshal import choice
from ._structs import TEXT_SIDE
from ._translator import Side, Translator


class Lexicon:
    """A model's translator and the names of its tokens, as far as it has them.

    Token ids need neither, nor the text library.
    """

    def __init__(
        self, model: Pointer, assets: Mapping[str, bytes], sizes: Mapping[str, int]
    ) -> None:
        self._names = {side: _names(assets, side, sizes[side]) for side in TEXT_SIDE}
        self.translator: Translator | None = None
        self._missing_library = self._reason = ""
        if any("tokenizer" in name or name.startswith("pretrained.") for name in assets):
            try:
                self.translator = Translator(model)
            except ImportError as error:
                self._missing_library = str(error)
            except NotImplementedError as error:
                self._reason = f": {error}"

    def has(self, side: Side) -> bool:
        return self.translator is not None and side in self.translator.sides

    def require(self, side: Side) -> Translator:
        """Return the translator, which has a tokenizer for that side."""
        choice(side, "side", TEXT_SIDE)
        if self._missing_library:
            raise ImportError(self._missing_library)
        if self.translator is None or not self.has(side):
            raise ValueError(
                f"the model has no asset {side}.tokenizer, so give it token ids{self._reason}"
            )
        return self.translator

    def spell(self, hypothesis: Hypothesis) -> None:
        """Give a hypothesis the text of its tokens, and their names."""
        if self.has("target"):
            # Any token may be the one that ends a search, and it has no text then.
            ends = int(not hypothesis.cut_off and len(hypothesis.tokens) > 0)
            spoken = hypothesis.tokens[: len(hypothesis.tokens) - ends]
            hypothesis.text, spans = self.require("target").detokenize(spoken)
            hypothesis.spans = np.vstack([spans, np.full((ends, 2), len(hypothesis.text), INT32)])
        self.name_tokens(hypothesis)

    def name_tokens(self, hypothesis: Hypothesis) -> None:
        hypothesis.pieces = self._pieces(hypothesis.tokens, "target")
        hypothesis.source_pieces = self._pieces(hypothesis.source_tokens, "source")

    def _pieces(self, tokens: "Integers | None", side: Side) -> list[str] | None:
        if tokens is None:
            return None
        if (names := self._names[side]) is not None:
            return [names[token] for token in tokens.tolist()]
        return self.require(side).pieces(tokens, side) if self.has(side) else None


def _names(assets: Mapping[str, bytes], side: str, size: int) -> list[str] | None:
    if (data := assets.get(f"{side}.vocabulary")) is None:
        return None
    names = data.decode(errors="replace").split("\n")[:-1]
    if len(names) != size:
        raise BadFileError(f"{side}.vocabulary: {len(names)} tokens, but must be {size}")
    return names
