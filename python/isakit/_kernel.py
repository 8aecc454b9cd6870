"""Modules, kernels and launches."""

import json
import operator
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _empty, _native, _scopes
from ._arguments import POINTER_SIZE, Lds, Parameter, convert, signature_types
from ._arrays import Array, at_address
from ._errors import CheckError, CodeError, Fault, LaunchError
from ._reports import FindingKind, Report, read_finding, read_site

Code = bytes | bytearray | memoryview | str | PathLike[str]
Shape = SupportsIndex | Iterable[SupportsIndex]


def read_code(code: Code) -> bytes:
    return Path(code).read_bytes() if isinstance(code, str | PathLike) else bytes(memoryview(code))


def load(code: Code, target: str | None = None) -> "Module":
    """Loads a code object, an offload bundle, or a host program or library that holds some.

    `code` is a path or the bytes. `target` is needed when it has code for several processors.
    """
    path = str(Path(code)) if isinstance(code, str | PathLike) else None
    try:
        return Module(_native.Module(read_code(code), target), path)
    except CodeError as error:
        raise CodeError(f"{code}: {error}" if isinstance(code, str | PathLike) else str(error)) from None


class Module:
    """The kernels and the variables of one file. `load` makes it."""

    def __init__(self, native: _native.Module, path: str | None) -> None:
        self._native = native
        self._path = path

    def kernel(self, name: str) -> "Kernel":
        """The kernel with this symbol or this name in C++. Of several, `NAME#2` is the second."""
        return Kernel(self._native.kernel(name), self._path)

    @property
    def kernels(self) -> list["Kernel"]:
        """Every kernel, in the order of the file."""
        return [Kernel(native, self._path) for native in self._native.kernels()]

    def variable(self, name: str, dtype: DTypeLike = np.uint8) -> NDArray[Any]:
        """The memory of a device variable, to read and to write in place."""
        address, size = self._native.variable(name)
        return at_address(self, address, (size,), np.dtype(np.uint8)).view(dtype)


class Kernel:
    """A kernel, which keeps its module loaded. `parameters` is None if it has no metadata."""

    def __init__(self, native: _native.Kernel, path: str | None) -> None:
        description = json.loads(native.describe())
        self._native = native
        self._metadata: Mapping[str, Any] | None = description["metadata"]
        self._path = path
        self.name: str = description["name"]
        self.symbol: str = description["symbol"]
        self.target: str = description["target"]
        self.wave_size: int = description["wave_size"]
        self.parameters = _parameters(self._metadata["parameters"], self.name) if self._metadata else None

    def __repr__(self) -> str:
        return f"<Kernel {self.name} for {self.target}>"

    def launch(
        self,
        grid: Shape,
        block: Shape,
        *arguments: object,
        check: bool | None = None,
        ignore: Collection[FindingKind] = (),
        strict: bool = False,
        suppress: _scopes.Paths = (),
        dynamic_lds: int = 0,
        cluster: Shape | None = None,
        cooperative: bool = False,
        stats: bool = False,
        stack: int | None = None,
        threads: int | None = None,
        max_steps: int | None = None,
    ) -> Report:
        """Runs `grid` workgroups of `block` work-items to their end. Arrays are changed in place.

        It raises `Fault` if the kernel stops. With `check`, or within `isakit.checking()`, it raises
        `CheckError` for findings of kinds that are not in `ignore`. `strict` adds what correct code may do
        too, and `suppress` names suppression files.
        """
        __tracebackhide__ = True
        rules = _scopes.Rules.of(ignore, strict, suppress).with_scopes()
        is_checked = _scopes.is_checking() if check is None else check
        converted = self._convert(arguments)
        arrays = [value for value in converted if isinstance(value, Array)] + _scopes.reachable_arrays()
        outcome = self._native.launch(
            {
                "grid": _shape("grid", grid),
                "block": _shape("block", block),
                "arguments": [_native_argument(value) for value in converted],
                "dynamic_lds": dynamic_lds,
                "cluster": None if cluster is None else _shape("cluster", cluster),
                "file": self._path or self.symbol,
                "cooperative": bool(cooperative),
                "check": _native_check(rules, converted) if is_checked else None,
                "stats": bool(stats),
                "stack": stack,
                "threads": threads,
                "max_steps": max_steps,
            },
            [array.as_buffer() for array in arrays],
        )
        return _report(json.loads(outcome), rules.ignore)

    def _convert(self, arguments: Sequence[object]) -> list[Array | Lds | bytes]:
        parameters: Sequence[Parameter | None] = self.parameters or [None] * len(arguments)
        if self.parameters is not None and len(self.parameters) != len(arguments):
            raise LaunchError(
                f"kernel {self.name} takes {_count(len(self.parameters), 'argument')}, "
                f"but was given {len(arguments)}"
            )
        converted = []
        for position, (value, parameter) in enumerate(zip(arguments, parameters, strict=True)):
            try:
                converted.append(convert(value, parameter))
            except (TypeError, OverflowError, BufferError) as error:
                declared = " ".join(filter(None, [parameter.type, parameter.name])) if parameter else ""
                argument = f"argument {position} ({declared})" if declared else f"argument {position}"
                raise LaunchError(f"{argument} of kernel {self.name}: {error}") from None
        return converted


def _parameters(declared: Sequence[Mapping[str, Any]], name: str) -> tuple[Parameter, ...]:
    """HIP's metadata has no types, but the name of a C++ kernel has."""
    parameters, types = [Parameter(**one) for one in declared], signature_types(name)
    if len(types) == len(parameters):
        parameters = [
            replace(one, type=one.type or named) for one, named in zip(parameters, types, strict=True)
        ]
    return tuple(parameters)


def _native_argument(value: Array | Lds | bytes) -> bytes | int:
    if isinstance(value, Array):
        return value.address.to_bytes(POINTER_SIZE, "little")
    return value.size if isinstance(value, Lds) else value


def _native_check(rules: _scopes.Rules, arguments: Sequence[object]) -> "_native._Check":
    arrays = [(f"argument {place}", one) for place, one in enumerate(arguments) if isinstance(one, Array)]
    arrays += [("an array that is no argument", one) for one in _scopes.reachable_arrays()]
    return {
        "strict": rules.strict,
        "ignore": list(rules.ignore),
        "suppress": list(rules.suppress),
        "empty": list(_empty.among(arrays)),
    }


def _shape(what: str, shape: Shape) -> list[int]:
    sizes = [operator.index(size) for size in (shape if isinstance(shape, Iterable) else [shape])]
    if not 1 <= len(sizes) <= 3 or not all(0 <= size < 1 << 32 for size in sizes):
        raise LaunchError(f"the {what} must be one to three sizes of 32 bits, not {shape}")
    return sizes + [1] * (3 - len(sizes))


def _count(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _report(outcome: Mapping[str, Any], ignored: Collection[FindingKind]) -> Report:
    __tracebackhide__ = True
    findings = tuple(read_finding(**finding) for finding in outcome["findings"])
    heeded = [finding for finding in findings if finding.kind not in ignored]
    texts = [finding.text for finding in heeded]
    if fault := outcome.get("fault"):
        message = "\n\n".join([fault["text"], *texts])
        raise Fault(message, fault["kind"], fault["data"]["cause"], read_site(fault["data"]), heeded)
    if heeded:
        raise CheckError("\n\n".join([f"the check has {_count(len(heeded), 'finding')}", *texts]), heeded)
    return Report(outcome["instructions"], findings, outcome["stats"])
