#!/usr/bin/env python3
"""Checks that includes follow the layers of src/CMakeLists.txt, and that editors know each source file.

Usage: check_layers.py COMPILE_COMMANDS SOURCE_FILE...
"""

import graphlib
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SRC = Path("src")


def allowed_folders() -> dict[str, set[str]]:
    """What each folder may include. A module can link only those declared before it, so there is no cycle."""
    allowed: dict[str, set[str]] = {}
    for name, links in re.findall(r"^crdsync_module\((\w+)([^)]*)\)", (SRC / "CMakeLists.txt").read_text(), re.M):
        below = [allowed.get(linked, set()) for linked in re.findall(r"crdsync_(\w+)", links)]
        allowed[name] = {name, "crdsync"}.union(*below)
    allowed["api"] = {"api", "crdsync", *allowed}
    allowed["cli"] = {"cli", "crdsync"}
    return allowed


def problems(commands: Path, files: list[Path]) -> Iterator[str]:
    allowed = allowed_folders()
    includes: dict[str, list[str]] = {}
    for file in files:
        if SRC not in file.parents:
            continue
        folder = file.parts[1]
        included = includes[str(file.relative_to(SRC))] = re.findall(r'^#include "(.+)"', file.read_text(), re.M)
        for header in included:
            if header.split("/")[0] not in allowed[folder]:
                yield f"{file}: {folder} may not include {header}"
    try:
        graphlib.TopologicalSorter(includes).prepare()
    except graphlib.CycleError as cycle:
        yield "headers include each other: " + " <- ".join(cycle.args[1])

    compiled = {Path(entry["file"]).resolve() for entry in json.loads(commands.read_text())}
    for file in files:
        if file.suffix == ".cpp" and file.resolve() not in compiled:
            yield f"{file}: {commands} has no command for it"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])) or None)
