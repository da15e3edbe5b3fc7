"""Checks that includes point down the layers of docs/internals/architecture.md."""

import graphlib
import re
from collections import defaultdict
from pathlib import Path

from .tree import LAYERS, c_files

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
BELOW_ABI = LAYERS[:LAYERS.index("abi")]
# Transports see envelopes and bytes, never a communicator.
CORE_FOR_TRANSPORTS = ("base", "runtime", "transport", "p2p")


def objection(file: Path, header: Path) -> str | None:
    """Why `file` may not include `header`."""
    layer, other = file.parts[0], header.parts[0]
    if layer not in LAYERS[:-1]:
        return None
    if other == "..":
        return "includes are written from the top of the tree"
    if header.name == "mpi.h" and layer in BELOW_ABI:
        return "no layer below abi knows an mpi.h"
    if other in LAYERS and LAYERS.index(other) > LAYERS.index(layer):
        return f"{other} is above {layer}"
    if (layer, other) == ("transports", "core") and header.parts[1] not in CORE_FOR_TRANSPORTS:
        return f"a transport does not use core/{header.parts[1]}"
    return None


def violations(top: Path) -> list[str]:
    found = []
    # For each folder of core, the others that it includes and one place where it does.
    uses: dict[str, dict[str, str]] = defaultdict(dict)
    for file in c_files(top):
        for number, line in enumerate((top / file).read_text().splitlines(), 1):
            if not (match := INCLUDE.match(line)):
                continue
            header = Path(match[1])
            place = f"{file}:{number} includes {header}"
            if reason := objection(file, header):
                found.append(f"{place}: {reason}")
            if file.parts[0] == header.parts[0] == "core" and file.parts[1] != header.parts[1]:
                uses[file.parts[1]].setdefault(header.parts[1], place)
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1]
        places = (uses[user][used] for used, user in zip(circle, circle[1:]))
        found.append("the folders of core include each other in a circle: " + "; ".join(places))
    return found
