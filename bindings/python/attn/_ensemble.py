"""Several models as one."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable

from ._assets import Assets
from ._claims import claimed
from ._errors import check
from ._handle import Pointer, expect
from ._library import lib
from ._model import Model
from ._translating import Translating


class Ensemble(Translating):
    """Translates, scores and aligns by the mean of the models' probabilities and weights.

    The models may differ in architecture and precision, but must share their tokenizers. They are
    not copied. The text rules are those that the first has now.
    """

    def __init__(self, models: Iterable[Model]) -> None:
        self._models = tuple(expect(each, Model, f"models[{i}]") for i, each in enumerate(models))
        members = tuple(model._ready() for model in self._models)
        self._handle = handle = Pointer(lib.attn_model_free)
        addresses = (ctypes.c_void_p * len(members))(*members)
        check(claimed(members, (), lib.attn_model_create_ensemble, len(members), addresses, handle))
        handle._members = members
        self._uses = handle, *members
        self._assets = Assets(handle)
        self._config = self._models[0].config
        if any(model._config["score"] == "none" for model in self._models):
            self._config["score"] = "none"

    @property
    def models(self) -> tuple[Model, ...]:
        """The members, in order."""
        return self._models

    def _ready(self) -> Pointer:
        return self._handle

    def __reduce__(self) -> tuple[type[Ensemble], tuple[tuple[Model, ...]]]:
        return type(self), (self._models,)

    def __repr__(self) -> str:
        return f"<attn.Ensemble of {len(self._models)} models>"
