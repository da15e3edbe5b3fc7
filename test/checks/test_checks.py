"""tools/check notices what it is there to notice."""

import pytest

from tools.checks.layers import violations
from tools.checks.tally import Tally


def layer_violations(top, includes):
    for file, header in includes.items():
        (top / file).parent.mkdir(parents=True, exist_ok=True)
        (top / file).write_text(f"#pragma once\n#include {header}\n")
    return violations(top)


def test_includes_may_point_down(tmp_path):
    assert not layer_violations(tmp_path, {
        "core/p2p/a.hpp": '"core/base/b.hpp"', "core/base/b.hpp": '"datatypes/c.hpp"',
        "transports/tcp/d.cpp": '"core/runtime/e.hpp"', "abi/f.cpp": "<mpi.h>"})


@pytest.mark.parametrize("file, header", [
    ("datatypes/a.cpp", '"core/base/b.hpp"'), ("core/p2p/a.cpp", '"transports/shm/b.hpp"'),
    ("core/p2p/a.cpp", "<mpi.h>"), ("core/p2p/a.cpp", '"../../abi/b.hpp"'),
    ("transports/tcp/a.cpp", '"core/p2p/progress/b.hpp"'),
    ("transports/tcp/a.cpp", '"core/comm/b.hpp"'), ("abi/a.cpp", '"tools/b.hpp"')])
def test_an_include_against_the_layers_is_named(tmp_path, file, header):
    [violation] = layer_violations(tmp_path, {file: header})
    assert violation.startswith(f"{file}:2 includes {header[1:-1]}")


@pytest.mark.parametrize("includes", [
    *({f"{top}/a/x.hpp": f'"{top}/b/y.hpp"', f"{top}/b/x.hpp": f'"{top}/c/y.hpp"',
       f"{top}/c/x.hpp": f'"{top}/a/y.hpp"'} for top in ("core", "core/p2p", "transports")),
    *({f"{top}/x.cpp": f'"{top}/y.hpp"', f"{top}/y.cpp": f'"{top}/x.hpp"'}
      for top in ("core/p2p/a", "core/coll"))])
def test_a_circle_among_folders_or_files_is_named(tmp_path, includes):
    [violation] = layer_violations(tmp_path, includes)
    assert "circle" in violation and all(file in violation for file in includes)


@pytest.mark.parametrize("cases, status, passed, failed", [
    ("<testcase/><testcase/>", 0, 2, 0),
    ("<testcase/><testcase><failure/></testcase><testcase><error/></testcase>", 1, 1, 2),
    ("<testcase/><testcase><skipped/></testcase>", 0, 1, 0),
    ("<testcase/>", 3, 1, 1),
    ("", 0, 0, 1),
    ("<testcase", 0, 0, 1)])
def test_a_suite_passes_only_with_cases_and_a_clean_exit(tmp_path, cases, status, passed, failed):
    report, tally = tmp_path / "report.xml", Tally()
    tally.run_suite("suite", report, "sh", "-c", 'echo "$0" > "$1"; exit "$2"',
                    f"<testsuite>{cases}</testsuite>", report, str(status))
    assert (tally.passed, len(tally.failures)) == (passed, failed)
