"""One launch of a kernel, and the files that describe it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]


@dataclass
class Out:
    """The kernel's one output, which starts as zeros."""

    # f16, b16 (for bf16), f32, f64 or u32.
    type: str
    count: int
    # The error allowed in an element, as a fraction of the expected element's magnitude plus the mean
    # magnitude.
    tolerance: float = 0.0
    # The share of the elements that may be further off.
    outliers: float = 0.0


@dataclass
class Case:
    grid: Sequence[int]
    block: Sequence[int]
    arguments: Sequence[Array | Out | int | float]
    # Further arguments, as `isakit run` spells them.
    extra: Sequence[str] = ()

    @property
    def out(self) -> Out:
        return next(argument for argument in self.arguments if isinstance(argument, Out))

    def save(self, folder: Path, name: str, kernel: str) -> list[str]:
        """Writes the inputs, describes the output, and gives the arguments for `isakit run` in that folder."""
        words = [f"--kernel={kernel}"]
        for option, shape in ("grid", self.grid), ("block", self.block):
            words.append(f"--{option}={','.join(map(str, [*shape, 1, 1][:3]))}")
        for index, argument in enumerate(self.arguments):
            if isinstance(argument, np.ndarray):
                argument.tofile(folder / f"{name}.in{index}")
                words.append(f"--arg=in:{name}.in{index}")
            elif isinstance(argument, Out):
                words.append(f"--arg=out:out:{argument.count * int(argument.type[1:]) // 8}")
            else:
                words.append(f"--arg={'f32' if isinstance(argument, float) else 'u32'}:{argument}")
        words += [f"--arg={argument}" for argument in self.extra]
        (folder / "out.json").write_text(json.dumps(vars(self.out)))
        return words
