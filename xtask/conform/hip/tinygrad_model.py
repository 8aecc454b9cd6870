"""Runs tinygrad on the HIP device, forwards and backwards, and compares it with NumPy."""

import pickle
from pathlib import Path

import numpy as np
from tinygrad import Device, Tensor, helpers

assert Device.DEFAULT == "HIP"
random = np.random.default_rng(1)
x, w = random.standard_normal((33, 48), np.float32), random.standard_normal((48, 20), np.float32)


def agrees(tensor, expected):
    np.testing.assert_allclose(tensor.numpy(), expected, rtol=1e-4, atol=1e-4)


weights = Tensor(w)
hidden = (Tensor(x) @ weights).relu()
powers = np.exp(np.maximum(x @ w, 0))
agrees(hidden.sum().gradient(weights)[0], x.T @ (x @ w > 0))
agrees(hidden.softmax(), powers / powers.sum(1, keepdims=True))
agrees(Tensor(x).cumsum(1), x.cumsum(1))
agrees(Tensor(x).argmax(0), x.argmax(0))
windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3))
agrees(Tensor(x[None, None]).conv2d(Tensor(w[None, None, :3, :3].copy()))[0, 0], (windows * w[:3, :3]).sum((2, 3)))

# The suite `lint-clients` needs each kernel in one piece, and the cache splits them across its pages.
table = f"{Device['HIP'].compiler.cachekey}_{helpers.VERSION}"
for number, (kernel,) in enumerate(helpers.db_connection().execute(f"SELECT val FROM '{table}'")):
    Path(helpers.CACHEDB).with_name(f"{table}-{number}.hsaco").write_bytes(pickle.loads(kernel))
print("passed")
