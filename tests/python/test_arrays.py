"""What counts as an array, and when it is copied."""

import array
import ctypes
import mmap
import tracemalloc

import numpy as np
import plain
import pytest
from plain import assert_close

import attn


class OnlyDLPack:
    def __init__(self, source):
        self.source = source

    def __dlpack__(self, **options):
        return self.source.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()


def unaligned(x):
    result = np.ndarray(x.shape, x.dtype, bytearray(x.nbytes + 1), 1)
    result[...] = x
    return result


def in_records(x):
    records = np.zeros(x.shape, [("value", "f4"), ("tag", "u1")])
    records["value"] = x
    return records["value"]


VIEWS = {
    "ndarray": lambda x: x,
    "fortran": np.asfortranarray,
    "read-only": lambda x: np.broadcast_to(x, x.shape),
    "subclass": lambda x: x.view(np.recarray),
    "memoryview": memoryview,
    "array": lambda x: memoryview(array.array("f", x.tobytes())).cast("B").cast("f", x.shape),
    "ctypes": np.ctypeslib.as_ctypes,
    "dlpack": OnlyDLPack,
}
COPIES = {
    "list": np.ndarray.tolist,
    "float64": lambda x: x.astype(np.float64),
    "float16": lambda x: x.astype(np.float16),
    "int8": lambda x: x.astype(np.int8),
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "unaligned": unaligned,
    "records": in_records,
}


@pytest.mark.parametrize("kind", VIEWS | COPIES)
def test_input_gives_the_result_of_a_packed_float32_copy(normal, kind):
    x = (2 * normal(5, 6)).round()
    assert_close(attn.attention((VIEWS | COPIES)[kind](x)), attn.attention(x), 1e-6)


@pytest.mark.parametrize("kind", [*VIEWS, "float64"])
def test_float32_input_is_not_copied(normal, kind):
    q, k = normal(1, 64), (VIEWS | COPIES)[kind](normal(4096, 64))
    attn.attention(q, k)
    tracemalloc.start()
    attn.attention(q, k)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (peak < 100_000) == (kind in VIEWS)


def test_output_goes_into_the_callers_array(normal):
    q, wide = normal(3, 4), np.zeros((3, 8), np.float32)
    out = wide[:, ::2]
    assert attn.attention(q, out=out) is out
    assert_close(out, attn.attention(q))
    assert not wide[:, 1::2].any()
    buffer = (ctypes.c_float * 4 * 3)()
    attn.attention(q, out=buffer)
    assert_close(np.array(buffer), out)


@pytest.mark.parametrize(
    "spoil",
    [
        *(COPIES[kind] for kind in ("list", "float64", "swapped", "unaligned")),
        VIEWS["read-only"],
        list,
        np.transpose,
        lambda x: np.lib.stride_tricks.as_strided(x, strides=(0, 4)),
    ],
)
def test_unsuitable_output_is_refused(normal, spoil):
    out = spoil(np.zeros((3, 4), np.float32))
    with pytest.raises(ValueError, match=r"^out"):
        attn.attention(normal(3, 4), out=out)
    assert not np.any(out)


def test_output_must_not_overlap_an_input(normal):
    q = normal(3, 4)
    with pytest.raises(ValueError, match="overlap"):
        attn.attention(q, out=q)


def test_large_outputs_start_on_a_cache_line(normal):
    layer = attn.Linear(2, 129)
    outputs = [layer(normal(rows, 2)) for rows in range(100, 120)]
    assert all(y.ctypes.data % 64 == 0 and y.flags.c_contiguous for y in outputs)


@pytest.mark.skipif(ctypes.sizeof(ctypes.c_size_t) < 8, reason="needs 64-bit addresses")
def test_batch_stride_above_two_to_the_31(normal, tmp_path):
    stride = 4 * (2**31 + 16)
    with open(tmp_path / "sparse", "w+b") as file:
        file.truncate(stride + 4096)
        mapping = mmap.mmap(file.fileno(), 0)
    (tmp_path / "sparse").unlink()
    q = np.ndarray((2, 3, 4), np.float32, mapping, strides=(stride, 16, 4))
    q[...] = normal(2, 3, 4)
    assert_close(attn.attention(q), plain.attention(q, q, q)[0])


def test_oversized_axis_is_refused(normal):
    with pytest.raises(ValueError, match="keys: shape"):
        attn.attention(normal(1, 4), np.broadcast_to(normal(4), (2**31, 4)))


def test_more_layouts_than_the_cache_holds():
    layer, tokens = attn.Embedding(2, 1), np.ones(5000, np.int32)
    one = layer(1)
    assert all((layer(tokens[:count]) == one).sum() == count for count in range(5000))
