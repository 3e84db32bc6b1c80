"""The optimizers, for a model or for layers of your own."""

from __future__ import annotations

import ctypes
import tempfile
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeAlias

from . import _structs as c
from ._arrays import Shape
from ._claims import Pointers, claimed
from ._context import run
from ._errors import check
from ._file import saved_bytes
from ._gradients import Gradients
from ._handle import Pointer, borrowed, expect
from ._library import lib
from ._marshal import (
    Bytes,
    Path,
    bytes_at,
    c_bytes,
    c_path,
    integer,
    options,
    real,
    sized,
    values_in,
)
from ._module import Module

Rule: TypeAlias = Literal["adam", "adadelta", "sgd"]


class Updating:
    """The base of whatever has an `attn_trainer` for its handle."""

    def _adopt(self, handle: Pointer, shapes: Mapping[str, Shape], updated: Pointers) -> None:
        self._handle = handle
        self._gradients = Gradients.__new__(Gradients)
        self._gradients._handle = borrowed(lib.attn_trainer_gradients(handle), handle)
        self._gradients._shapes = dict(shapes)
        self._uses: Pointers = (handle, self._gradients._handle, *updated)

    def save(self, path: Path, position: Bytes = b"") -> None:
        """Save a checkpoint atomically, with bytes that say where the caller is in its data.

        Gradients that no update has used yet are not saved.
        """
        check(self._read(lib.attn_trainer_save, c_path(path), *c_bytes(position)))

    @property
    def gradients(self) -> Gradients:
        """The summed gradients since the last update. Their `flat` may be changed before it."""
        return self._gradients

    @property
    def updates(self) -> int:
        """The number of updates made."""
        return int(self._read(lib.attn_trainer_updates))

    @property
    def position(self) -> bytes:
        """The bytes that the loaded checkpoint was saved with."""

        def read() -> bytes:
            size = ctypes.c_size_t()
            address = lib.attn_trainer_position(self._handle, size)
            return bytes_at(address, size.value) if address else b""

        return claimed((self._handle,), (), read)

    @property
    def learning_rate(self) -> float:
        """The learning rate of the updates to come; it can be set."""
        return float(self._options()["learning_rate"])

    @learning_rate.setter
    def learning_rate(self, value: float) -> None:
        self._set(lib.attn_trainer_set_learning_rate, real(value, "learning_rate"))

    def _options(self) -> dict[str, Any]:
        resolved = sized(c.TrainerOptions)
        check(self._read(lib.attn_trainer_get_options, resolved))
        return values_in(resolved)

    def _read(self, function: Callable[..., int], *args: object) -> int:
        return claimed(self._uses, (), function, self._handle, *args)

    def _set(self, function: Callable[..., int], value: float) -> None:
        check(claimed((), (self._handle,), function, self._handle, value))

    def __repr__(self) -> str:
        config = self._options()
        return (
            f"<attn.{type(self).__name__} optimizer={config['optimizer']!r} "
            f"learning_rate={config['learning_rate']:g} updates={self.updates}>"
        )


class Optimizer(Updating):
    """Updates the parameters of layers in place, from the sums in its `gradients`.

    Give those to each layer's backward pass. Their names start with the layer's place: "0.weight".
    The other arguments are those of `Trainer`, but by default the gradient is not clipped.
    """

    def __init__(
        self,
        layers: Iterable[Module],
        optimizer: Rule = "adam",
        *,
        learning_rate: float | None = None,
        beta1: float | None = None,
        beta2: float | None = None,
        epsilon: float | None = None,
        weight_decay: float = 0.0,
        clip_norm: float = 0.0,
    ) -> None:
        values = {name: value for name, value in locals().items() if name not in ("self", "layers")}
        self._create(layers, options(c.TrainerOptions, lib.attn_trainer_options_init, **values))

    def _create(self, layers: Iterable[Module], settings: c.TrainerOptions | None) -> None:
        self._layers = tuple(expect(each, Module, f"layers[{i}]") for i, each in enumerate(layers))
        shapes: dict[str, Shape] = {}
        for place, layer in enumerate(self._layers):
            layer._ready()
            shapes |= {f"{place}.{name}": shape for name, shape in layer._shapes.items()}
        uses = tuple(handle for layer in self._layers for handle in layer._uses)
        tables = (ctypes.c_void_p * len(self._layers))(*(layer._table for layer in self._layers))
        args = len(tables), tables, settings, (handle := Pointer(lib.attn_trainer_free))
        check(claimed((), uses, lib.attn_trainer_create_for_layers, *args))
        self._adopt(handle, shapes, uses)

    def step(self, count: int = 1) -> float:
        """Divide `gradients` by `count`, clip them, update the layers and clear them.

        Return their norm before clipping. If it is not finite, NotFiniteError changes no weight.
        """
        if integer(count, "count", ctypes.c_int64) < 1:
            raise ValueError(f"count: {count}, but must be at least 1")
        report = sized(c.Report)
        run((), self._uses, lib.attn_trainer_update, self._handle, count, report)
        return float(report.gradient_norm)

    def load(self, path: Path) -> None:
        """Take the layers' weights, the options, the state and the `position` from a checkpoint."""
        check(claimed((), self._uses, lib.attn_trainer_restore, self._handle, c_path(path)))

    def __getstate__(self) -> tuple[tuple[Module, ...], bytes]:
        return self._layers, saved_bytes(lambda path: self.save(path, self.position))

    def __setstate__(self, state: tuple[tuple[Module, ...], bytes]) -> None:
        self._create(state[0], None)
        with tempfile.NamedTemporaryFile() as file:
            file.write(state[1])
            file.flush()
            self.load(file.name)
