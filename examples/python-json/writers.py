"""Lists the instructions that write a register without naming it, from canonical JSON."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FORMAT_VERSION = 1


def writers(grammar: dict[str, Any], register: str) -> Iterator[str]:
    """Yields a line for each form of each instruction that writes `register` implicitly."""
    for instruction in grammar["instructions"]:
        # The JSON leaves out empty lists, and the access of an operand that is only read.
        implicit = instruction.get("implicit", [])
        if any(one["name"] == register and "w" in one.get("access", "r") for one in implicit):
            for form in instruction["forms"]:
                yield f"{instruction['name'].lower()} {form['encoding']} {form['opcode']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grammar", type=Path, help="such as generated/json/rdna3.json")
    parser.add_argument("register", help="such as scc or exec")
    arguments = parser.parse_args()
    grammar = json.loads(arguments.grammar.read_bytes())
    if (grammar.get("format_version"), grammar.get("family")) != (FORMAT_VERSION, "amd"):
        parser.error(f"{arguments.grammar} is not an AMD grammar of format {FORMAT_VERSION}")
    for line in writers(grammar, arguments.register):
        print(line)


if __name__ == "__main__":
    main()
