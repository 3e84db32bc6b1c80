"""Attention and encoder-decoder models for CPUs: the bindings of libattn.

Arrays go in as NumPy arrays, or anything with the buffer protocol or DLPack on the CPU, and come
out as NumPy arrays. Float32 inputs are never copied, whatever their strides. Calls release the GIL,
and threads may share every object.
"""

import importlib as _importlib
import typing as _typing

from . import _library, _structs
from ._attention import Attention, AttentionGradients
from ._context import (
    Context,
    current_context,
    gemm,
    get_gemm_mode,
    get_num_threads,
    set_gemm_mode,
    set_num_threads,
)
from ._convert import from_keras, from_onnx
from ._decoder import Decoder, DecoderGradients
from ._engine import Engine
from ._ensemble import Ensemble
from ._errors import BadFileError, CancelledError, NotFiniteError, QueueFullError, StaleError
from ._file import File
from ._functional import attention
from ._gradients import Gradients
from ._hypothesis import Hypothesis
from ._linear import Embedding, Linear, Norm
from ._loss import cross_entropy, dropout
from ._memory import Memory
from ._model import Model
from ._module import Module
from ._optimizer import Optimizer
from ._plot import plot_alignment
from ._recurrent import Cell, Encoder
from ._search import Search, SearchOptions
from ._speech import Segment, Transcript, Word
from ._state import State
from ._tape import Tape
from ._train import train
from ._trainer import Report, Trainer

__version__ = f"{_structs.VERSION_MAJOR}.{_structs.VERSION_MINOR}.{_structs.VERSION_PATCH}"
#: The version of the library in use, and the name or path that it was loaded by.
library_version: str = _library.lib.attn_version().decode()
library_path: str = _library.path

__all__ = [
    "Attention", "AttentionGradients", "BadFileError", "CancelledError", "Cell", "Context",
    "Decoder", "DecoderGradients", "Embedding", "Encoder", "Engine", "Ensemble", "File",
    "Gradients", "Hypothesis", "Linear", "Memory", "Model", "Module", "Norm", "NotFiniteError",
    "Optimizer", "QueueFullError", "Report", "Search", "SearchOptions", "Segment", "StaleError",
    "State", "Tape", "Trainer", "Transcript", "Word", "attention", "cross_entropy",
    "current_context", "dropout", "from_keras", "from_onnx", "gemm", "get_gemm_mode",
    "get_num_threads", "library_path", "library_version", "plot_alignment", "set_gemm_mode",
    "set_num_threads", "train",
]  # fmt: skip

# Pickles and tracebacks name things by module, and the private ones are free to change.
for _name in __all__:
    if callable(_public := globals()[_name]):
        _public.__module__ = __name__

if _typing.TYPE_CHECKING:
    from . import torch as torch
else:

    def __getattr__(name: str) -> object:
        if name == "torch":  # PyTorch is imported only now.
            return _importlib.import_module(".torch", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
