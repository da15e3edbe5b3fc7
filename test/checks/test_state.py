"""No layer below abi keeps state for the whole process, so one process can run many engines."""

import re

# Each mirrors something that a process has only once, or is a table that never changes.
ALLOWED = {
    "the environment": ["overrides()::overrides", "values()::values"],
    "standard error": ["log_prefix()::prefix"],
    "its exit": ["joined"],
    "its address space": ["ProcessCard::of_this_process()::token"],
    "the host": ["whole_topology()::topology", "cores_within()::topology", "::isa"],
    "a table": ["predefined()::types", "fortran_kind()::types", "found_kernel()::found",
                "conversions()::all", "::list"],
}


def writable_variables(run, archive):
    for line in run("nm", "--demangle", "--format=sysv", archive).stdout.splitlines():
        name, section = line.partition("|")[0].strip(), line.rpartition("|")[2]
        if name.startswith("weft::") and re.match(r"\.t?(bss|data)(?!\.rel\.ro)", section):
            yield re.sub(r"\[abi:\w+\]", "", re.sub(r"(?<=[\w\]>])\([^()]*\)", "()", name))


def test_only_listed_variables_are_static(run, prefix):
    archives = ["datatypes/libdatatypes.a", "core/libcore.a", "transports/libtransports.a"]
    found = {name for archive in archives for name in writable_variables(run, prefix / archive)}
    allowed = tuple(name for names in ALLOWED.values() for name in names)
    assert any(name.endswith("values()::values") for name in found)
    assert [name for name in found if not name.endswith(allowed)] == []
