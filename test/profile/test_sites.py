"""A call's site is the program's line, in every language and behind every layer."""

from pathlib import Path

import pytest
from profiles import line_of, read_sites

HERE = Path(__file__).parent


def check_two_lines(report, file):
    """The two lines take turns, so a site that is remembered wrongly shows."""
    sites = read_sites(report)
    assert [sites[line_of(label, HERE / file)][:2] for label in ("first", "second")] == [
        ("MPI_Barrier", 6), ("MPI_Barrier", 6)], report


@pytest.mark.parametrize("wrapper, file, options", [
    ("weftfort", "two_lines.f90", ["-O1"]),
    ("weftcxx", "two_lines.cpp", ["-O0"]),
    ("weftcxx", "two_lines.cpp", ["-O1"])])
def test_languages(run, tmp_path, wrapper, file, options):
    run(wrapper, "-g", *options, HERE / file, "-o", "program", cwd=tmp_path)
    check_two_lines(run("weftrun", "--stats", "-n", 2, tmp_path / "program").stderr, file)


def test_python(run):
    done = run("weftrun", "--stats", "-n", 2, "/usr/bin/python3", HERE / "two_lines.py")
    check_two_lines(done.stderr, "two_lines.py")


@pytest.mark.parametrize("preloaded", [False, True])
def test_behind_a_pmpi_wrapper(run, tmp_path, preloaded):
    wrapper, env = HERE / "wrapper.c", {}
    if preloaded:
        run("weftcc", "-shared", "-fPIC", "-DHELPER", wrapper, "-o", tmp_path / "tool.so")
        env = {"LD_PRELOAD": str(tmp_path / "tool.so")}
    run("weftcc", "-g", "-pthread", HERE / "slow.c", *[wrapper] * (not preloaded), "-o", "slow",
        cwd=tmp_path)
    sites = read_sites(run("weftrun", "--stats", "-n", 2, "env",
                           *(f"{name}={value}" for name, value in env.items()),
                           tmp_path / "slow", "imbalance").stderr)
    assert sites[line_of("before_end")][:2] == ("MPI_Barrier", 6)
