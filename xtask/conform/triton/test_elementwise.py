"""Kernels that work element by element, or only move data."""

import math

import isakit.triton
import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from numpy.testing import assert_allclose, assert_array_equal
from triton.language.extra import libdevice
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def blend(out, x, y, weight, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < count
    tl.store(out + at, weight * tl.load(x + at, mask=inside) + tl.load(y + at, mask=inside), mask=inside)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_blend(random, dtype):
    count = 300_001
    x, y = (random.integers(-99, 99, count).astype(dtype) for _ in range(2))
    out = np.zeros(count, dtype)
    blend[(triton.cdiv(count, 1024),)](out, x, y, 0.25, count, BLOCK=1024)
    assert_array_equal(out, x / 4 + y)


@triton.jit
def functions(out, x, COUNT: tl.constexpr):
    at = tl.arange(0, COUNT)
    value = tl.load(x + at)
    tl.store(out + at, 0.5 * value * (1 + tl.erf(value * 0.7071067811865476)))
    tl.store(out + COUNT + at, tl.sin(value * 100))
    tl.store(out + 2 * COUNT + at, tl.log(tl.abs(value)))
    tl.store(out + 3 * COUNT + at, libdevice.tanh(value))
    tl.store(out + 4 * COUNT + at, tl.sigmoid(value))
    tl.store(out + 5 * COUNT + at, tl.div_rn(tl.sqrt_rn(tl.abs(value)), value))


def test_functions(random):
    x, out = random.normal(0, 2, 512).astype(np.float32), np.zeros((6, 512), np.float32)
    functions[(1,)](out, x, 512)
    exact = x.astype(np.float64)
    gelu = exact / 2 * (1 + np.vectorize(math.erf)(exact / math.sqrt(2)))
    sine = np.sin((x * np.float32(100)).astype(np.float64))
    expected = [gelu, sine, np.log(abs(exact)), np.tanh(exact), 1 / (1 + np.exp(-exact))]
    assert_allclose(out[:5], expected, rtol=2e-6, atol=5e-7)
    assert_array_equal(out[5], np.sqrt(abs(x)) / x)


@triton.jit
def divide(quotients, remainders, x, y, COUNT: tl.constexpr):
    at = tl.arange(0, COUNT)
    dividend, divisor = tl.load(x + at), tl.load(y + at)
    tl.store(quotients + at, dividend // divisor)
    tl.store(remainders + at, dividend % divisor)


def test_division_of_64_bits(random):
    x = random.integers(-(2**62), 2**62, 256)
    y = (random.integers(-(2**62), 2**62, 256) >> random.integers(0, 62, 256)) | 1
    quotients, remainders = np.zeros_like(x), np.zeros_like(x)
    divide[(1,)](quotients, remainders, x, y, 256)
    # Triton divides as C does, toward zero.
    assert_array_equal(remainders, np.fmod(x, y))
    assert_array_equal(quotients, (x - np.fmod(x, y)) // y)


@triton.jit
def narrow(small, back, x, COUNT: tl.constexpr):
    at = tl.arange(0, COUNT)
    rounded = tl.load(x + at).to(small.dtype.element_ty)
    tl.store(small + at, rounded)
    tl.store(back + at, rounded.to(tl.float32))


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3", "float8_e5m2"])
def test_narrowing(random, own_type, name):
    dtype = own_type(name)
    x = (random.uniform(-1, 1, 1024) * 2.0 ** random.integers(-12, 8, 1024)).astype(np.float32)
    x[:64] = np.arange(64) / 8
    small, back = np.zeros(1024, dtype), np.zeros_like(x)
    narrow[(1,)](small, back, x, 1024)
    assert_array_equal(small.astype(np.float32), x.astype(dtype).astype(np.float32))
    assert_array_equal(back, small.astype(np.float32))


@triton.jit
def random_words(out, seed, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.randint(seed, at))


def philox(seed, counters):
    """The first word of Philox4x32-10, as Salmon et al. define it."""
    low, zeros = 2**32 - 1, np.zeros_like(counters)
    words, key = [counters, zeros, zeros, zeros], [seed & low, seed >> 32]
    for _ in range(10):
        first, second = words[0] * 0xD2511F53, words[2] * 0xCD9E8D57
        words = [
            (second >> 32) ^ words[1] ^ key[0],
            second & low,
            (first >> 32) ^ words[3] ^ key[1],
            first & low,
        ]
        key = [(key[0] + 0x9E3779B9) & low, (key[1] + 0xBB67AE85) & low]
    return words[0]


def test_philox():
    out, seed = np.zeros(4096, np.uint32), 0x1234_5678_9ABC_DEF0
    random_words[(8,)](out, seed, 512)
    assert_array_equal(out, philox(seed, np.arange(4096, dtype=np.uint64)))


@triton.jit
def transpose(out, x, rows, columns, TILE: tl.constexpr):
    row = tl.program_id(0) * TILE + tl.arange(0, TILE)
    column = tl.program_id(1) * TILE + tl.arange(0, TILE)
    inside = (row[:, None] < rows) & (column[None, :] < columns)
    tile = tl.load(x + row[:, None] * columns + column[None, :], mask=inside)
    tl.store(out + column[:, None] * rows + row[None, :], tl.trans(tile), mask=tl.trans(inside))


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_transpose(random, dtype):
    x, out = random.integers(-128, 128, (80, 112)).astype(dtype), np.zeros((112, 80), dtype)
    transpose[(2, 2)](out, x, 80, 112, 64)
    assert_array_equal(out, x.T)


@triton.jit
def embed(out, table, tokens, WIDTH: tl.constexpr):
    across = tl.arange(0, WIDTH)
    token = tl.load(tokens + tl.program_id(0))
    row = tl.load(table + token.to(tl.int64) * WIDTH + across)
    tl.store(out + tl.program_id(0) * WIDTH + across, tl.gather(row, across * 5 % WIDTH, 0))


def test_embedding(random):
    table = random.normal(size=(50, 256)).astype(ml_dtypes.bfloat16)
    tokens, out = random.integers(0, 50, 7, np.int16), np.zeros((7, 256), table.dtype)
    embed[(7,)](out, table, tokens, 256)
    assert out.tobytes() == table[tokens][:, np.arange(256) * 5 % 256].tobytes()


@triton.jit
def pad(out, x):
    place = [tl.program_id(0) * 32, tl.program_id(1) * 32]
    out.store(place, x.load(place) + 1)


def test_descriptors(random):
    x, out = random.normal(size=(40, 52)).astype(np.float32), np.zeros((60, 64), np.float32)
    pad[(2, 2)](*(TensorDescriptor.from_tensor(isakit.triton.tensor(array), [32, 32]) for array in (out, x)))
    assert_array_equal(out, np.pad(x, [(0, 20), (0, 12)]) + 1)


@triton.jit
def pad_corner(out, x, RANK: tl.constexpr):
    out.store([0] * RANK, x.load([0] * RANK) + 1)


@pytest.mark.parametrize(
    ("shape", "block"), [((200,), (256,)), ((2, 3, 24), (2, 4, 32)), ((2, 3, 2, 3, 8), (2, 4, 2, 4, 16))]
)
def test_descriptors_of_other_ranks(random, shape, block):
    x, out = random.integers(-99, 99, shape, np.int16), np.zeros(block, np.int16)
    descriptors = [TensorDescriptor.from_tensor(isakit.triton.tensor(one), list(block)) for one in (out, x)]
    pad_corner[(1,)](*descriptors, len(shape))
    assert_array_equal(out, np.pad(x, [(0, whole - size) for size, whole in zip(shape, block)]) + 1)
