"""Run, check and test AMD GPU kernels without a GPU, and assemble and disassemble their code.

`load` gives a `Module`, whose kernels run on NumPy arrays in place. `isakit.triton` does the same for Triton's.
"""

from ._arguments import Lds, Parameter, Strided
from ._assembly import assemble, assemble_spirv, decode, disassemble
from ._empty import empty
from ._errors import (
    AssemblyError,
    AssemblyWarning,
    CheckError,
    CodeError,
    Diagnostic,
    Error,
    Fault,
    LaunchError,
    NotFoundError,
    TargetError,
)
from ._kernel import Kernel, Module, load
from ._native import VERSION as __version__
from ._native import Instruction, Operand, Register
from ._reports import Finding, FindingKind, Frame, Report, Site, SourceLine, sarif
from ._scopes import checking, reachable

__all__ = [
    "AssemblyError",
    "AssemblyWarning",
    "CheckError",
    "CodeError",
    "Diagnostic",
    "Error",
    "Fault",
    "Finding",
    "FindingKind",
    "Frame",
    "Instruction",
    "Kernel",
    "LaunchError",
    "Lds",
    "Module",
    "NotFoundError",
    "Operand",
    "Parameter",
    "Register",
    "Report",
    "Site",
    "SourceLine",
    "Strided",
    "TargetError",
    "__version__",
    "assemble",
    "assemble_spirv",
    "checking",
    "decode",
    "disassemble",
    "empty",
    "load",
    "reachable",
    "sarif",
]
