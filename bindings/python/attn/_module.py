"""What layers and models share: a table of parameters."""

import ctypes
import inspect
import math
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, Literal, TypeAlias, TypeVar, cast

from . import _structs as c
from ._arrays import ArrayLike, Floats, Shape, as_array, empty, floats
from ._claims import Pointers, claimed
from ._errors import check
from ._file import File
from ._handle import Pointer, borrowed
from ._library import lib
from ._marshal import Path, c_path, c_string, choice, flags, seed_or_random, shape_of, view
from ._replay import Replays

Precision: TypeAlias = Literal["float32", "bfloat16", "int8"]
Self = TypeVar("Self", bound="Module")


class Module:
    """The base of the layers and the model.

    Parameters are copied in and out as float32, whatever their `precision`. A new module has random
    ones, drawn as PyTorch's are, but only at first use: constructing and then loading draws none.
    Setting a parameter makes the module's memories, states and tapes stale.
    """

    _handle: Pointer
    _uses: Pointers  # What a call claims: the handle, and that of a layer shared with others.
    _seed: int | None  # Of the parameters that are still to be drawn.

    def _setup(self, arguments: Mapping[str, Any]) -> None:
        """Construct the module from its constructor's `locals()`."""
        seed, added = seed_or_random(arguments.get("seed")), set(vars(self))
        self._config: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list | set | Iterator) else value
            for name, value in arguments.items()
            if name not in ("self", "seed")
        }
        self._create(dict(self._config))
        self._seed = seed if self._shapes else None
        self._internal = {*vars(self), "_internal"} - added

    def _create(self, config: dict[str, Any]) -> None:
        """Create the handle from a copy of the constructor's arguments, and adopt it."""
        raise NotImplementedError

    def _adopt(self, handle: Pointer, parameters_of: Callable[[Pointer], int]) -> None:
        self._handle = handle
        self._uses = (handle,)
        self._replays = Replays()
        self._table = table = borrowed(parameters_of(handle), handle)
        self._shapes: dict[str, Shape] = {}
        for index in range(lib.attn_parameters_count(table)):
            name, tensor = lib.attn_parameters_name(table, index), c.Tensor()
            check(lib.attn_parameters_describe(table, name, tensor))
            self._shapes[name.decode()] = shape_of(tensor)
        self._size = sum(map(math.prod, self._shapes.values()))

    def _ready(self) -> Pointer:
        """Return the handle, once its parameters have values."""
        if self._seed is not None:
            claimed((), self._uses, self._draw_if_needed)
        return self._handle

    def _draw_if_needed(self) -> None:
        if self._seed is not None:  # Another thread may have come first.
            self._draw(self._seed)
            self._seed = None

    def _draw(self, seed: int) -> None:
        check(lib.attn_parameters_initialize(self._table, 0, seed))

    def _mark_set(self) -> None:
        self._seed = None

    def _change(self, function: Callable[..., int], *args: object) -> None:
        """Call a function on the table that leaves every parameter with a value."""

        def change() -> None:
            check(function(self._table, *args))
            self._mark_set()

        claimed((), self._uses, change)

    @property
    def config(self) -> dict[str, Any]:
        """The constructor's arguments: `type(m)(**m.config)` makes a module like `m`."""
        return dict(self._config)

    @property
    def parameter_shapes(self) -> dict[str, Shape]:
        """The name and shape of each parameter."""
        return dict(self._shapes)

    @property
    def num_parameters(self) -> int:
        """The number of elements in all the parameters."""
        return self._size

    @property
    def precision(self) -> Precision:
        """How the weight matrices are stored; see `convert`."""
        code = claimed(self._uses, (), lib.attn_parameters_precision, self._table)
        return cast("Precision", c.PRECISION[code])

    def convert(self: Self, precision: Precision) -> Self:
        """Store the weight matrices as "float32", "bfloat16" or "int8", in place.

        Inputs and outputs stay float32. Converting back does not restore the bits that were lost.
        """
        code = choice(precision, "precision", c.PRECISION)
        self._ready()
        self._change(lib.attn_parameters_convert, code)
        return self

    def get_parameter(self, name: str) -> Floats:
        """Return a copy of a parameter."""
        value = empty(self._shapes.get(name, ()))
        self._ready()
        args = self._table, c_string(name, "name"), view(value, name)
        check(claimed(self._uses, (), lib.attn_parameters_get, *args))
        return value

    def set_parameter(self, name: str, value: ArrayLike) -> None:
        """Set a parameter from an array of its shape."""
        self._ready()
        self._change(
            lib.attn_parameters_set, c_string(name, "name"), view(floats(value, name), name)
        )

    def state_dict(self) -> dict[str, Floats]:
        """Return a copy of every parameter, by name."""
        self._ready()
        return claimed(self._uses, (), lambda: {n: self.get_parameter(n) for n in self._shapes})

    def load_state_dict(
        self,
        state_dict: Mapping[str, ArrayLike],
        strict: bool = True,
        *,
        prefix: str = "",
        allow_missing: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Set the parameters from named arrays or an `attn.File`, or change nothing.

        PyTorch's names for the same layer are understood too. Only names that start with `prefix`
        are read. A missing, extra or misshapen array is a ValueError that names it; `strict=False`
        is short for both `allow_missing` and `allow_extra`. If no name fits, there is a warning.
        """
        if not callable(getattr(state_dict, "items", None)):
            raise TypeError(f"state_dict: must be a mapping, not {type(state_dict).__name__}")
        missing, extra = allow_missing or not strict, allow_extra or not strict
        rules = c_string(prefix, "prefix"), flags(c.ASSIGN_FLAGS, missing=missing, extra=extra)
        if missing:
            self._ready()
            self._warn_if_unrelated(state_dict, prefix)
        if isinstance(state_dict, File):
            self._change(lib.attn_parameters_load, state_dict._open_handle(), *rules)
            return
        arrays = {}
        for name in state_dict:
            if c_string(name, "state_dict key").startswith(rules[0]):
                array = as_array(state_dict[name], name)
                loadable = array.ndim <= c.MAX_RANK and array.dtype.kind not in "cOSU"
                if loadable or not extra or name.removeprefix(prefix) in self._shapes:
                    arrays[name] = floats(array, name)
        names = (ctypes.c_char_p * len(arrays))(*(c_string(name, "name") for name in arrays))
        values = (c.Tensor * len(arrays))(*(view(array, name) for name, array in arrays.items()))
        self._change(lib.attn_parameters_assign, len(arrays), names, values, *rules)

    def _takes(self, name: str) -> bool:
        """Whether an array of that name would set a parameter. Only the library knows the aliases.

        It refuses a tensor of no type under a name that it knows, and else does nothing.
        """
        names = (ctypes.c_char_p * 1)(c_string(name, "state_dict key"))
        lenient = flags(c.ASSIGN_FLAGS, missing=True, extra=True)
        args = self._table, 1, names, c.Tensor(), None, lenient
        return bool(claimed((), self._uses, lib.attn_parameters_assign, *args))

    def _warn_if_unrelated(self, given: Collection[str], prefix: str) -> None:
        names = [name for name in given if isinstance(name, str)]
        if not (names and self._shapes):
            return
        if any(self._takes(name.removeprefix(prefix)) for name in names if name.startswith(prefix)):
            return
        fits = Counter(
            name[:cut]
            for name in names
            for cut in range(len(name))
            if (cut == 0 or name[cut - 1] in "./") and self._takes(name[cut:])
        )
        lacking = Counter(
            own.removesuffix(name)
            for name in names
            for own in self._shapes
            if own.endswith(f".{name}")
        )
        if fits:
            advice = f"try prefix={fits.most_common(1)[0][0]!r}"
        elif lacking:
            advice = f"put {lacking.most_common(1)[0][0]!r} before each name"
        else:
            advice = f"the names are like {names[0]!r}, and not like {next(iter(self._shapes))!r}"
        warnings.warn(f"state_dict: nothing in it names a parameter; {advice}", stacklevel=3)

    def save_parameters(self, path: Path) -> None:
        """Write the parameters as a plain safetensors file, atomically."""
        self._ready()
        check(claimed(self._uses, (), lib.attn_parameters_save, self._table, c_path(path)))

    def reset_parameters(
        self, scheme: Literal["uniform", "paper"] = "uniform", *, seed: int | None = None
    ) -> None:
        """Draw every parameter anew, as PyTorch does or as Bahdanau et al. did."""
        code = choice(scheme, "scheme", c.INITIALIZATION)
        self._change(lib.attn_parameters_initialize, code, seed_or_random(seed))

    def _added(self) -> dict[str, Any]:
        """Return the attributes that a subclass or a caller set."""
        return {name: value for name, value in vars(self).items() if name not in self._internal}

    def __getstate__(self) -> dict[str, Any]:
        state = {"config": self._config, "precision": self.precision, "attributes": self._added()}
        return state | {"parameters": self.state_dict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state["attributes"])
        self._setup(state["config"])
        self.load_state_dict(state["parameters"])
        self.convert(state.get("precision", "float32"))  # The pickles of 1.0 lack it.

    def __repr__(self) -> str:
        defaults = {n: p.default for n, p in inspect.signature(type(self)).parameters.items()}
        shown = [
            f"{name}={value!r}"
            for name, value in self._config.items()
            if name not in defaults or value != defaults[name] or name in ("score", "cell")
        ]
        return f"{type(self).__name__}({', '.join(shown)})"
