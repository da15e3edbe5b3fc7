"""Ranks that share CPUs spread themselves over those that they may use."""

import os

import pytest


@pytest.fixture(scope="module")
def program(run, source, tmp_path_factory):
    program = tmp_path_factory.mktemp("seating") / "seating"
    run("weftcc", "-O2", "-rdynamic", source / "test/endurance/seating.c", "-o", program)
    return program


@pytest.mark.parametrize("how, moved, mask", [
    ("barrier", 3, 2), ("wait", 3, 2), ("test", 3, 2), ("bound", 0, 1)])
def test_half_of_the_ranks_move_and_each_keeps_its_mask(run, program, how, moved, mask):
    done = run("taskset", "-c", min(os.sched_getaffinity(0)), "weftrun", "-n", 6, program, how)
    assert done.stdout == f"{moved} {6 * mask}\n"
