"""Training a model."""

from __future__ import annotations

import ctypes
import tempfile
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from . import _structs as c
from ._attention import Products
from ._claims import Pointers, claimed
from ._context import ELEMENT, run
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
    choice,
    integer,
    options,
    real,
    seed_or_random,
    sized,
    values_in,
)
from ._model import Model, Sentences


class Report(NamedTuple):
    """What a trainer's call measured. What it could not know is 0.

    Attributes:
        tokens: The batch's target tokens.
        loss: Their summed loss, with label smoothing.
        cross_entropy: Their summed negative log-probability.
        gradient_norm: That of the mean gradient, before clipping.
    """

    tokens: int
    loss: float
    cross_entropy: float
    gradient_norm: float


class Trainer:
    """Gradients and optimizer state for a model, whose parameters it updates in place.

    Args:
        model: The model to train.
        optimizer: "adam", "adadelta" or "sgd".
        learning_rate: By default 0.001 for Adam, and 1 for the others.
        beta1: Adam's decay of the mean (0.9), or SGD's momentum (0).
        beta2: The decay of the squares: 0.999 for Adam, 0.95 for Adadelta.
        epsilon: By default 1e-8 for Adam, and 1e-6 for Adadelta.
        weight_decay: Each update shrinks the weights by this times the learning rate, as in AdamW.
        clip_norm: The gradient's greatest norm; 0 for any.
        label_smoothing: As in `torch.nn.functional.cross_entropy`.
        embedding_dropout: On both sides' embeddings.
        annotation_dropout: On the encoder's output.
        readout_dropout: On the output projection's input.
        average_decay: The decay of a moving average of the weights, for `average`; 0 for none.
        estimator: How hard or sampled attention gets its gradient.
        precision: That of the products. Weights, gradients and files stay float32, and "bfloat16"
            is faster only with `Context.has_bfloat16`.
        seed: For dropout and sampling; random by default.
    """

    def __init__(
        self,
        model: Model,
        optimizer: Literal["adam", "adadelta", "sgd"] = "adam",
        *,
        learning_rate: float | None = None,
        beta1: float | None = None,
        beta2: float | None = None,
        epsilon: float | None = None,
        weight_decay: float = 0.0,
        clip_norm: float = 1.0,
        label_smoothing: float = 0.0,
        embedding_dropout: float = 0.0,
        annotation_dropout: float = 0.0,
        readout_dropout: float = 0.0,
        average_decay: float = 0.0,
        estimator: Literal["straight_through", "reinforce"] = "straight_through",
        precision: Products = "float32",
        seed: int | None = None,
    ) -> None:
        given = locals()
        values = {field[0]: given[field[0]] for field in c.TrainerOptions._fields_[1:]}
        values["seed"] = seed_or_random(seed)
        settings = options(c.TrainerOptions, lib.attn_trainer_options_init, **values)
        handle = Pointer(lib.attn_trainer_free)
        args = expect(model, Model, "model")._ready(), settings, handle
        check(claimed((), model._uses, lib.attn_trainer_create, *args))
        self._own(model, handle, precision)

    def _own(self, model: Model, handle: Pointer, precision: Products) -> None:
        check(lib.attn_trainer_set_precision(handle, choice(precision, "precision", c.PRECISION)))
        self._precision = precision
        self._model = model
        self._handle = handle
        self._gradients = Gradients.__new__(Gradients)
        self._gradients._shapes = model._shapes
        self._gradients._handle = borrowed(lib.attn_trainer_gradients(handle), handle)
        self._uses: Pointers = (handle, self._gradients._handle, *model._uses)

    @classmethod
    def load(cls, path: Path, *, precision: Products = "float32") -> Trainer:
        """Load a checkpoint, with its `model` and `position`, to go on in either precision.

        In the one that it had, training goes on exactly.
        """
        trainer = cls.__new__(cls)
        trainer._load(path, precision)
        return trainer

    def _load(self, path: Path, precision: Products) -> None:
        model, handle = Pointer(lib.attn_model_free), Pointer(lib.attn_trainer_free)
        check(lib.attn_trainer_load(c_path(path), model, handle))
        self._own(Model._around(model), handle, precision)

    def save(self, path: Path, position: Bytes = b"") -> None:
        """Save a checkpoint atomically, with bytes that say where the caller is in its data.

        Gradients that no update has used yet are not saved.
        """
        check(self._read(lib.attn_trainer_save, c_path(path), *c_bytes(position)))

    @property
    def model(self) -> Model:
        """The model in training."""
        return self._model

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
        size = ctypes.c_size_t()
        address = lib.attn_trainer_position(self._handle, size)
        return bytes_at(address, size.value) if address else b""

    @property
    def config(self) -> dict[str, Any]:
        """The constructor's arguments but the model, with every default resolved."""
        resolved = sized(c.TrainerOptions)
        check(self._read(lib.attn_trainer_get_options, resolved))
        return values_in(resolved) | {"precision": self._precision}

    @property
    def learning_rate(self) -> float:
        """The learning rate of the updates to come; it can be set."""
        return float(self.config["learning_rate"])

    @learning_rate.setter
    def learning_rate(self, value: float) -> None:
        self._set(lib.attn_trainer_set_learning_rate, real(value, "learning_rate"))

    @property
    def seed(self) -> int:
        """The seed of the passes to come. Set it so that processes sharing a checkpoint differ."""
        return int(self.config["seed"])

    @seed.setter
    def seed(self, value: int) -> None:
        self._set(lib.attn_trainer_set_seed, integer(value, "seed", ctypes.c_uint64))

    def step(self, sources: Sentences, targets: Sentences) -> Report:
        """Make one update from one batch. A step that fails changes no weight."""
        return self._train(lib.attn_trainer_step, self._model._batch(sources, targets))

    def backward(self, sources: Sentences, targets: Sentences) -> Report:
        """Add the gradient of the batch's summed loss to `gradients`."""
        return self._train(lib.attn_trainer_backward, self._model._batch(sources, targets))

    def update(self, tokens: int | None = None) -> Report:
        """Divide `gradients` by `tokens`, clip them, update the model and clear them.

        `tokens` is the count over all processes; by default, this trainer's since its last update.
        """
        return self._train(lib.attn_trainer_update, integer(tokens or 0, "tokens", ctypes.c_int64))

    def average(self) -> Model:
        """Return a copy of the model that has the moving average of its weights."""
        handle = Pointer(lib.attn_model_free)
        check(self._read(lib.attn_trainer_average, handle))
        return Model._around(handle)

    def _read(self, function: Callable[..., int], *args: object) -> int:
        return claimed(self._uses, (), function, self._handle, *args)

    def _set(self, function: Callable[..., int], value: float) -> None:
        check(claimed((), (self._handle,), function, self._handle, value))

    def _train(self, function: Callable[..., int], argument: object) -> Report:
        report = sized(c.Report)
        cost = ELEMENT * self._model._size
        if isinstance(argument, c.Batch):
            cost += 3 * self._model._batch_cost(argument)
        run(cost, (), self._uses, function, self._handle, argument, report)
        return Report(report.tokens, report.loss, report.cross_entropy, report.gradient_norm)

    # The optimizer's state leaves the library only as a checkpoint.

    def __getstate__(self) -> tuple[bytes, Products]:
        return saved_bytes(lambda path: self.save(path, self.position)), self._precision

    def __setstate__(self, state: bytes | tuple[bytes, Products]) -> None:
        # The pickles of 1.0 are the checkpoint alone.
        precision: Products
        checkpoint, precision = (state, "float32") if isinstance(state, bytes) else state
        with tempfile.NamedTemporaryFile() as file:
            file.write(checkpoint)
            file.flush()
            self._load(file.name, precision)

    def __repr__(self) -> str:
        config = self.config
        return (
            f"<attn.Trainer optimizer={config['optimizer']!r} "
            f"learning_rate={config['learning_rate']:g} updates={self.updates}>"
        )
