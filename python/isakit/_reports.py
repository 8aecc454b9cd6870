"""What a launch tells, read from the JSON that the native module gives."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _native

FindingKind = Literal["out of bounds", "uninitialized", "race", "missing wait", "hazard", "divergent barrier"]


@dataclass(frozen=True)
class SourceLine:
    """A line of source code, with the path that the compiler recorded."""

    file: str
    line: int


@dataclass(frozen=True)
class Frame:
    """A function of the source code that is running, and the line that it has got to."""

    function: str | None
    source: SourceLine | None


@dataclass(frozen=True)
class Site:
    """One execution of one instruction. `lane` is None for the wave as a whole; `stack` is innermost first."""

    kernel: str
    workgroup: tuple[int, int, int]
    wave: int
    lane: int | None
    pc: int
    function: str | None
    disassembly: str
    source: SourceLine | None
    stack: tuple[Frame, ...]


@dataclass(frozen=True)
class Finding:
    """A bug, as it first showed. `earlier` is the other access of a race, or the load that is concerned."""

    kind: FindingKind
    message: str
    site: Site
    earlier: Site | None
    count: int
    text: str = field(repr=False)
    _sarif: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Report:
    """What a launch did. `findings` has those of the kinds that were ignored."""

    instructions: int
    findings: tuple[Finding, ...]
    stats: Mapping[str, Any] | None


def sarif(findings: Iterable[Finding]) -> str:
    """A SARIF 2.1.0 log of findings, as `isakit run --sarif` writes it."""
    return _native.sarif([finding._sarif for finding in findings]).decode()


def read_site(data: Mapping[str, Any]) -> Site:
    def source(holder: Mapping[str, Any]) -> SourceLine | None:
        return SourceLine(holder["source"]["file"], holder["source"]["line"]) if holder["source"] else None

    return Site(
        kernel=data["kernel"],
        workgroup=tuple(data["workgroup"]),
        wave=data["wave"],
        lane=data["lane"],
        pc=data["pc"],
        function=data["function"],
        disassembly=data["disassembly"],
        source=source(data),
        stack=tuple(Frame(frame["function"], source(frame)) for frame in data["stack"]),
    )


def read_finding(data: Mapping[str, Any], text: str, sarif: str) -> Finding:
    earlier = read_site(data["earlier"]) if data["earlier"] else None
    return Finding(data["kind"], data["message"], read_site(data), earlier, data["count"], text, sarif)
