from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, Self, TypeAlias, TypedDict, final, type_check_only

__all__ = [
    "UNWRITTEN",
    "VERSION",
    "Instruction",
    "Kernel",
    "Module",
    "Operand",
    "Register",
    "assemble",
    "assemble_spirv",
    "decode",
    "describe_tensor",
    "disassemble",
    "processor",
    "sarif",
]

UNWRITTEN: int
VERSION: str

_DiagnosticRow: TypeAlias = tuple[str, int, int, str, str]

@final
class Register:
    """Consecutive registers of 32 bits."""

    @property
    def file(self) -> Literal["scalar", "vector", "accumulator"]: ...
    @property
    def index(self) -> int: ...
    @property
    def count(self) -> int: ...
    @property
    def half(self) -> Literal["low", "high"] | None: ...

@final
class Operand:
    """One operand of an instruction."""

    @property
    def name(self) -> str: ...
    @property
    def format(self) -> str: ...
    @property
    def bits(self) -> int: ...
    @property
    def value(self) -> Register | int | float | str | None: ...
    @property
    def is_read(self) -> bool: ...
    @property
    def is_written(self) -> bool: ...
    @property
    def is_implicit(self) -> bool: ...

@final
class Instruction:
    """One machine instruction. `str` gives its text."""

    @property
    def offset(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def mnemonic(self) -> str: ...
    @property
    def encoding(self) -> str: ...
    @property
    def fields(self) -> dict[str, int]: ...
    @property
    def operands(self) -> list[Operand]: ...
    @property
    def paired(self) -> Instruction | None: ...
    @property
    def is_branch(self) -> bool: ...
    @property
    def effects(self) -> dict[str, Any]: ...

@type_check_only
class _Check(TypedDict):
    strict: bool
    ignore: Sequence[str]
    suppress: Sequence[tuple[str, bytes]]
    empty: Sequence[tuple[str, object]]

@type_check_only
class _Request(TypedDict):
    grid: Sequence[int]
    block: Sequence[int]
    arguments: Sequence[bytes | int]
    dynamic_lds: int
    cluster: Sequence[int] | None
    file: str
    cooperative: bool
    check: _Check | None
    stats: bool
    stack: int | None
    threads: int | None
    max_steps: int | None

@type_check_only
class _Tensor(TypedDict):
    address: int
    device_type: int
    type_code: int
    bits: int
    lanes: int
    shape: list[int]
    strides: list[int] | None
    is_read_only: bool

@final
class Kernel:
    def describe(self) -> str: ...
    def launch(self, request: _Request, arrays: Sequence[object]) -> str: ...

@final
class Module:
    def __new__(cls, file: bytes, target: str | None) -> Self: ...
    def kernel(self, name: str) -> Kernel: ...
    def kernels(self) -> list[Kernel]: ...
    def variable(self, name: str) -> tuple[int, int]: ...

def assemble(
    source: bytes,
    name: str,
    target: str | None,
    output: str,
    wave_size: int | None,
    defines: dict[str, int],
    include: Sequence[str | PathLike[str]],
) -> tuple[bytes, list[_DiagnosticRow]]: ...
def assemble_spirv(source: bytes) -> bytes: ...
def decode(code: bytes, target: str, wave_size: int | None) -> list[Instruction]: ...
def describe_tensor(capsule: object) -> _Tensor: ...
def disassemble(
    code: bytes, target: str | None, raw: bool, plain: bool, functions: Sequence[str], wave_size: int | None
) -> bytes: ...
def processor(name: str) -> str: ...
def sarif(entries: Sequence[str]) -> bytes: ...
