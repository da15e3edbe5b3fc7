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
# A transport may know the formats of core/p2p, but does not drive the engine.
ENGINE = (Path("core/p2p/progress"), Path("core/p2p/request"))
# The folders within each of these include each other without circles.
ORDERED_FOLDERS = tuple(map(Path, ("core", "core/p2p", "core/p2p/protocol", "transports")))
MODULAR = (Path("core/p2p"), Path("core/coll"))

# For each user, what it includes and one place where it does.
Uses = dict[Path, dict[Path, str]]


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
    if layer == "transports" and len(file.parts) > 2 and header.parent in ENGINE:
        return "a transport does not drive the engine"
    return None


def floors(file: Path, header: Path) -> tuple[Path, Path] | None:
    """The sibling folders that hold `file` and `header`, if they are of an ordered kind."""
    for parent in ORDERED_FOLDERS:
        if parent in file.parent.parents and parent in header.parent.parents:
            user, used = (parent / each.relative_to(parent).parts[0] for each in (file, header))
            if user != used:
                return user, used
    return None


def module_of(file: Path) -> Path:
    """In the messaging core and the collectives, a header and its source file count as one."""
    return file.with_suffix("") if any(top in file.parents for top in MODULAR) else file


def circle_in(uses: Uses, what: str) -> list[str]:
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1]
        places = (uses[user][used] for used, user in zip(circle, circle[1:]))
        return [f"{what} include each other in a circle: " + "; ".join(places)]
    return []


def violations(top: Path) -> list[str]:
    found = []
    folders: Uses = defaultdict(dict)
    modules: Uses = defaultdict(dict)
    for file in c_files(top):
        for number, line in enumerate((top / file).read_text().splitlines(), 1):
            if not (match := INCLUDE.match(line)):
                continue
            header = Path(match[1])
            place = f"{file}:{number} includes {header}"
            if reason := objection(file, header):
                found.append(f"{place}: {reason}")
            if pair := floors(file, header):
                folders[pair[0]].setdefault(pair[1], place)
            if (user := module_of(file)) != (used := module_of(header)):
                modules[user].setdefault(used, place)
    return found + circle_in(folders, "folders") + circle_in(modules, "files")
