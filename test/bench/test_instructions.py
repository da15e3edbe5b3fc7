"""The path of a small message stays short, and stays inside Weft."""

from collections import Counter
from pathlib import Path

import pytest

MESSAGES = 3000
# Instructions for each call, by rank. Debian 12's GCC on x86-64 gives about a tenth fewer.
CEILINGS = {0: ("send", 160), 1: ("receive", 310)}


def read_profile(path):
    """The instructions run in each file, and the system calls made below the counted functions."""
    instructions, system_calls = Counter(), 0
    file = function = previous = ""
    for line in path.read_text().splitlines():
        if line.startswith("ob="):
            file = Path(line).name
        elif line.startswith("fn="):
            function = line
        elif line[:1].isdigit():
            _, count, calls, *_ = map(int, line.split() + ["0", "0"])
            # The line after a call has the callee's whole cost.
            instructions[file] += 0 if previous.startswith("calls=") else count
            system_calls += calls if function.startswith("fn=counted_") else 0
        previous = line
    return instructions, system_calls


@pytest.mark.slow
@pytest.mark.parametrize("abi, with_ft", [
    ("standard", "no"), ("mpich", "no"), ("openmpi", "no"), ("standard", "ulfm")])
def test_a_small_send_and_receive(run, source, tmp_path, abi, with_ft):
    run("weftcc", f"--abi={abi}", "-O1", "-fno-inline", source / "test/bench/small_messages.c",
        "-o", "small", cwd=tmp_path)
    run("weftrun", "--with-ft", with_ft, "-n", 2, "valgrind", "--tool=callgrind",
        "--toggle-collect=counted_*", "--collect-systime=yes", "--compress-strings=no",
        "--compress-pos=no", "--callgrind-out-file=rank%q{WEFTRUN_RANK}", "./small",
        MESSAGES // 100, cwd=tmp_path)
    for rank, (call, ceiling) in CEILINGS.items():
        instructions, system_calls = read_profile(tmp_path / f"rank{rank}")
        print(f"{call}: {instructions.total() / MESSAGES:.0f} instructions")
        assert 20 < instructions.total() / MESSAGES <= ceiling, call
        assert system_calls == 0, call
        # No other library is entered, so nothing is allocated.
        assert [file for file in +instructions if not file.startswith("libmpi")] == ["small"], call
