"""Launches a kernel that Triton has compiled."""

import ctypes
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from triton.backends.driver import decompose_descriptor, expand_signature
from triton.runtime import TensorWrapper, _allocation, driver

from .._arguments import Strided, pack_float, pack_integer
from .._kernel import Kernel
from .._scopes import reachable
from ._descriptors import encode

_Hook = Callable[[object], object] | None


class Launcher:
    """Triton makes one for each compiled kernel."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self._signature = tuple(source.signature.values())
        self._metadata = metadata

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        kernel: Kernel,
        packed_metadata: object,
        launch_metadata: object,
        on_entry: _Hook,
        on_exit: _Hook,
        *values: Any,
    ) -> None:
        __tracebackhide__ = True
        metadata, active = self._metadata, driver.active
        if on_entry is not None:
            on_entry(launch_metadata)
        if programs := x * y * z * metadata.num_ctas:
            descriptors = _Descriptors(metadata)
            arguments = list(_arguments(self._signature, values, descriptors))
            with reachable(*descriptors.arrays):
                report = kernel.launch(
                    (x * metadata.num_ctas, y, z),
                    metadata.num_warps * metadata.warp_size,
                    *arguments,
                    *self._scratch(programs, stream),
                    dynamic_lds=metadata.shared,
                    cluster=metadata.num_ctas,
                    cooperative=metadata.launch_cooperative_grid,
                    check=active.check,
                    ignore=active.rules.ignore,
                    strict=active.rules.strict,
                    suppress=[name for name, _ in active.rules.suppress],
                )
            active.instructions += report.instructions
        if on_exit is not None:
            on_exit(launch_metadata)

    def _scratch(self, programs: int, stream: int) -> Iterator[object]:
        """Every kernel takes two pointers that its source does not show."""
        metadata = self._metadata
        size, alignment = programs * metadata.global_scratch_size, metadata.global_scratch_align
        yield _pointer(_allocation._allocator.get()(size, alignment, stream) if size else None)
        size, alignment = programs * metadata.profile_scratch_size, metadata.profile_scratch_align
        if size and _allocation.has_profile_allocator():
            yield _pointer(_allocation._profile_allocator.get()(size, alignment, stream))
        else:
            yield _aligned_zeros(size, alignment) if size else None


def _aligned_zeros(size: int, alignment: int) -> object:
    room = np.zeros(size + alignment, np.uint8)
    return room[-room.ctypes.data % alignment :][:size]


class _Descriptors:
    """Turns the `TensorDescriptor`s of one launch into arguments, in order."""

    def __init__(self, metadata: Any) -> None:
        # Only a GPU with tensor instructions has layouts.
        self._layouts = iter(getattr(metadata, "tensordesc_meta", None) or ())
        self._waves = metadata.num_warps
        self.arrays: list[object] = []

    def arguments(self, name: str, value: Any) -> Iterator[object]:
        layout = next(self._layouts, None)
        if layout is None:
            yield from _arguments(
                expand_signature([name], None, "tensordesc"), decompose_descriptor(value), self
            )
            return
        self.arrays.append(_unwrapped(value.base))
        yield encode(value, layout, self._waves)
        yield from (_number("i32", size) for size in value.shape)
        yield from (_number("i64", stride) for stride in value.strides)


def _arguments(
    signature: Iterable[Any], values: Iterable[Any], descriptors: _Descriptors
) -> Iterator[object]:
    for name, value in zip(signature, values, strict=True):
        if isinstance(name, tuple):
            yield from _arguments(name, value, descriptors)
        elif name.startswith("tensordesc"):
            yield from descriptors.arguments(name, value)
        elif name.startswith("*"):
            yield _pointer(value)
        elif name != "constexpr":
            yield _number(name, value)


def _unwrapped(value: Any) -> Any:
    while isinstance(value, TensorWrapper):
        value = value.base
    return value


def _pointer(value: Any) -> object:
    value = _unwrapped(value)
    if isinstance(value, int):
        return ctypes.c_void_p(value)
    return None if value is None else Strided(value)


def _number(name: str, value: Any) -> bytes:
    if name == "bf16":
        # Triton's own launcher cuts the low bits off, too.
        return pack_float(value, 4)[2:]
    size = max(int(name.lstrip("fpiu")) // 8, 1)
    if name.startswith("f"):
        # As in C, a number that is too large becomes infinite.
        with np.errstate(over="ignore"):
            return np.array(value, f"<f{size}").tobytes()
    return pack_integer(value, size, is_signed=value < 0)
