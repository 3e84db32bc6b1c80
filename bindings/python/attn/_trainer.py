"""Training a model."""

from __future__ import annotations

import ctypes
import tempfile
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

from . import _structs as c
from ._arrays import empty
from ._attention import Products
from ._claims import claimed
from ._context import run
from ._errors import check
from ._file import File, saved_bytes
from ._handle import Pointer, expect
from ._library import lib
from ._marshal import (
    Path,
    c_path,
    c_string,
    choice,
    integer,
    options,
    seed_or_random,
    sized,
    view,
)
from ._model import Model
from ._optimizer import Rule, Updating
from ._runnable import Sentences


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


class Trainer(Updating):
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
        residual_dropout: On the output of each of a Transformer's sublayers.
        activation_dropout: Inside each of its feed-forward layers.
        average_decay: The decay of a moving average of the weights, for `average`; 0 for none.
        estimator: How hard or sampled attention gets its gradient.
        precision: That of the products. Weights, gradients and files stay float32, and "bfloat16"
            is faster only with `Context.has_bfloat16`.
        freeze: Parameters whose names start with one of these are left alone, and have no gradient.
        seed: For dropout and sampling; random by default.
    """

    def __init__(
        self,
        model: Model,
        optimizer: Rule = "adam",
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
        residual_dropout: float = 0.0,
        activation_dropout: float = 0.0,
        average_decay: float = 0.0,
        estimator: Literal["straight_through", "reinforce"] = "straight_through",
        precision: Products = "float32",
        freeze: str | Iterable[str] = (),
        seed: int | None = None,
    ) -> None:
        given = locals()
        values = {field[0]: given[field[0]] for field in c.TrainerOptions._fields_[1:]}
        values["seed"] = seed_or_random(seed)
        settings = options(c.TrainerOptions, lib.attn_trainer_options_init, **values)
        handle = Pointer(lib.attn_trainer_free)
        trained = expect(model, Model, "model")._ready()
        check(claimed((), model._uses, lib.attn_trainer_create, trained, settings, handle))
        frozen = (freeze,) if isinstance(freeze, str) else tuple(freeze)
        for prefix in frozen:
            args = handle, c_string(prefix, "freeze")
            check(claimed(model._uses, (), lib.attn_trainer_freeze, *args))
        self._own(model, handle, precision, frozen)

    def _own(
        self, model: Model, handle: Pointer, precision: Products, frozen: tuple[str, ...]
    ) -> None:
        check(lib.attn_trainer_set_precision(handle, choice(precision, "precision", c.PRECISION)))
        self._precision = precision
        self._model = model
        self._frozen = frozen
        self._adopt(handle, model._shapes, model._uses)
        for name, shape in model._shapes.items() if frozen else ():
            # Only the library knows a tied parameter's other names.
            args = self._gradients._handle, name.encode(), view(empty(shape), name)
            if lib.attn_gradients_get(*args):
                del self._gradients._shapes[name]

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
        with File(path) as file:
            frozen = (file.metadata("trainer.frozen") or "").split(",")[:-1]
        self._own(Model._around(model), handle, precision, tuple(frozen))

    @property
    def model(self) -> Model:
        """The model in training."""
        return self._model

    @property
    def config(self) -> dict[str, Any]:
        """The constructor's arguments but the model, with every default resolved."""
        return self._options() | {"precision": self._precision, "freeze": self._frozen}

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

    def _train(self, function: Callable[..., int], argument: object) -> Report:
        report = sized(c.Report)
        run((), self._uses, function, self._handle, argument, report)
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
