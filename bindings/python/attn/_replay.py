"""The one way from a layer's forward call to the library, with a short cut for repeated calls.

Converting, describing and packing a call's arrays takes longer than a small layer does. So the C
arguments of recent calls are kept, by the layout of their inputs. When a layout comes again, only
the data pointers are rewritten. The library still checks everything. A call that it refuses has
written nothing, and goes the long way, which copies an unaligned input or raises the error.
"""

import ctypes
import functools
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ._arrays import FLOAT32, Floats, Shape, address_of, allocator, is_writable
from ._claims import Pointers, claimed
from ._context import current_context, run
from ._errors import EXCEPTIONS, check
from ._handle import expect
from ._library import lib
from ._structs import Tensor
from ._tape import Tape

_MOST_LAYOUTS = 256


class Call(NamedTuple):
    """A forward call, as a layer describes it.

    Its arguments have a tensor for each input that was given, in order, and then for each output.
    """

    function: Callable[..., int]
    args: tuple[object, ...]  # All but the context.
    outputs: list[Floats]
    notes: tuple[object, Any] = (None, None)  # For a tape: the layer, and what its backward needs.
    repeatable: bool = True


class _Plan(NamedTuple):
    function: Callable[..., int]
    args: tuple[object, ...]  # All but the context, in the form that ctypes passes as it is.
    inputs: list[tuple[int, Tensor]]  # Each given input's position, and its description.
    outputs: list[tuple[Callable[[Shape, "np.dtype[Any]"], Floats], Shape, Tensor]]


class Replays:
    """The recent calls of one function on one handle."""

    def __init__(self) -> None:
        # A plan leaves its list while in use, so no two threads or signal handlers write to it.
        self._idle: dict[Hashable, list[_Plan]] = {}

    def call(
        self,
        describe: Callable[..., Call],
        reads: Pointers,
        writes: Pointers,
        inputs: tuple[Any, ...],
        out: Any = None,
        tape: Tape | None = None,
        variant: Hashable = None,
    ) -> list[Floats]:
        """Make the call that `describe(*inputs, out, tape's address)` gives; return its outputs.

        `out` is the caller's array for the first output. `variant` stands for all that the C
        arguments depend on besides the layouts of the arrays.
        """
        arrays = inputs if out is None else (*inputs, out)
        plain = tape is None and (out is None or is_writable(out))
        layout = _layout(variant, arrays) if plain else None
        try:
            function, args, given, wanted = plan = (idle := self._idle[layout]).pop()
        except LookupError:
            pass
        else:
            context = current_context()._handle
            for position, tensor in given:
                tensor.data = address_of(arrays[position])
            outputs = [] if out is None else [out]
            for allocate, shape, tensor in wanted:
                outputs.append(output := allocate(shape, FLOAT32))
                tensor.data = address_of(output)
            if reads:
                status = claimed(reads, writes, function, context, *args)
            else:
                status = function(context, *args)
            idle.append(plan)
            if not status:
                return outputs
            if EXCEPTIONS.get(status) is not ValueError:
                check(status)

        recorder = () if tape is None else (expect(tape, Tape, "tape")._handle,)
        call = describe(*inputs, out, recorder[0].value if recorder else None)
        run(reads, writes + recorder, call.function, *call.args)
        if tape is not None:
            tape._recording = call.notes
        elif layout is not None and call.repeatable:
            self.record(layout, call, arrays, call.outputs[out is not None :])
        return call.outputs

    def record(
        self, layout: Hashable, call: Call, given: tuple[Any, ...], allocated: list[Floats]
    ) -> None:
        """Take over the arguments of a call that succeeded."""
        plan = _Plan(_unchecked(call.function.__name__), (*map(_by_reference, call.args),), [], [])
        arrays = [(i, array) for i, array in enumerate((*given, *allocated)) if array is not None]
        for (position, array), tensor in zip(arrays, _tensors_in(call.args), strict=True):
            if tensor.data != address_of(array):
                return  # The library was given a converted copy.
            if position < len(given):
                plan.inputs.append((position, tensor))
            else:
                plan.outputs.append((allocator(array.size), array.shape, tensor))
        for arg in call.args:
            if isinstance(arg, ctypes.Structure):
                del arg.kept
        if len(self._idle) >= _MOST_LAYOUTS:
            self._idle.clear()
        self._idle.setdefault(layout, []).append(plan)


def _tensors_in(args: tuple[object, ...]) -> Iterator[Tensor]:
    for arg in args:
        if isinstance(arg, Tensor):
            yield arg
        elif isinstance(arg, ctypes.Structure):
            pointers = (getattr(arg, name) for name in arg.tensor_fields)
            yield from (pointer.contents for pointer in pointers if pointer)


def _layout(variant: Hashable, arrays: tuple[Any, ...]) -> Hashable:
    layout: list[Hashable] = [variant]
    for array in arrays:
        if array is None:
            layout.append(None)
        elif type(array) is ndarray:
            layout += array.shape, array.strides, array.dtype
        else:
            return None
    return tuple(layout)


@functools.cache
def _unchecked(name: str) -> Callable[..., int]:
    """Return a function without its argument types, which the recorded call has already met.

    It may take only pointers: without types, ctypes would cut an integer down to a C int.
    """
    return lib[name]


def _by_reference(arg: object) -> object:
    return ctypes.byref(arg) if isinstance(arg, ctypes.Structure) else arg
