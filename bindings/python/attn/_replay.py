"""A short cut for repeated short calls.

Converting, describing and packing a call's arrays takes longer than a small layer does. So a layer
keeps the C arguments of its recent calls, by the layout of their inputs. When a layout comes again,
only the data pointers are rewritten. The library still checks everything. A call that it refuses
has written nothing, and goes the long way, which copies an unaligned input or raises the error.
"""

import ctypes
import functools
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ._arrays import FLOAT32, Floats, Shape, address_of, allocator
from ._claims import Pointers, claimed
from ._context import LONG, current_context
from ._errors import EXCEPTIONS, check
from ._library import lib
from ._structs import Tensor

_MOST_LAYOUTS = 256


class _Plan(NamedTuple):
    function: Callable[..., int]
    args: tuple[object, ...]  # All but the context, in the form that ctypes passes as it is.
    inputs: list[tuple[int, Tensor]]  # Each given input's position, and its description.
    outputs: list[tuple[Callable[[Shape, "np.dtype[Any]"], Floats], Shape, Tensor]]


class Replays:
    """The recent calls of one function on one handle.

    `variant` stands for all that a call's C arguments depend on besides its arrays' layouts.
    """

    def __init__(self) -> None:
        # A plan leaves its list while in use, so no two threads or signal handlers write to it.
        self._idle: dict[Hashable, list[_Plan]] = {}

    def run(
        self, reads: Pointers, writes: Pointers, variant: Hashable, inputs: tuple[Any, ...]
    ) -> "list[Floats] | None":
        """Repeat a call on new inputs and return its new outputs, or else None."""
        idle = self._idle.get(_layout(variant, inputs))
        if not idle:
            return None
        try:
            function, args, given, wanted = plan = idle.pop()
        except IndexError:  # Another thread came first.
            return None
        context = current_context()._handle
        for position, tensor in given:
            tensor.data = address_of(inputs[position])
        outputs = []
        for allocate, shape, tensor in wanted:
            outputs.append(output := allocate(shape, FLOAT32))
            tensor.data = address_of(output)
        status = (
            claimed(reads, writes, function, context, *args) if reads else function(context, *args)
        )
        idle.append(plan)
        if not status:
            return outputs
        if EXCEPTIONS.get(status) is not ValueError:
            check(status)
        return None

    def record(
        self,
        cost: int,
        variant: Hashable,
        inputs: tuple[Any, ...],
        outputs: "tuple[Floats | None, ...]",
        tensors: Iterable[Tensor | None],
        call: tuple[Any, ...],
    ) -> None:
        """Take over the arguments of a `call` that succeeded.

        `inputs` are as the caller gave them, and `outputs` were allocated for it. `tensors` are
        the descriptions of both, in that order.
        """
        layout = _layout(variant, inputs)
        if cost >= LONG or layout is None:
            return
        function, *args = call
        plan = _Plan(_unchecked(function.__name__), tuple(map(_by_reference, args)), [], [])
        for position, (array, tensor) in enumerate(zip(inputs + outputs, tensors, strict=True)):
            if array is None:
                continue
            if tensor is None or tensor.data != address_of(array):
                return  # The library was given a converted copy.
            if position < len(inputs):
                plan.inputs.append((position, tensor))
            else:
                plan.outputs.append((allocator(array.size), array.shape, tensor))
        for arg in args:
            if isinstance(arg, ctypes.Structure):
                del arg.kept
        if len(self._idle) >= _MOST_LAYOUTS:
            self._idle.clear()
        self._idle.setdefault(layout, []).append(plan)


def tensors_in(args: ctypes.Structure, fields: str) -> Iterable[Tensor | None]:
    """Yield the descriptions that fields of an args struct point to."""
    for field in fields.split():
        pointer = getattr(args, field)
        yield pointer.contents if pointer else None


def _layout(variant: Hashable, inputs: tuple[Any, ...]) -> Hashable:
    layout: list[Hashable] = [variant]
    for array in inputs:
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
