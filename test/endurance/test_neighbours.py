"""On one host, a window's target need not take part, unless the kernel refuses to copy."""

import pytest


@pytest.fixture(scope="module")
def refusals(run, source, tmp_path_factory):
    program = tmp_path_factory.mktemp("neighbours") / "neighbours"
    run("weftcc", "-O2", "-rdynamic", source / "test/endurance/neighbours.c", "-o", program)

    def play(scene, ranks):
        # A filter on system calls, as in a container, turns the copies off by default.
        done = run("weftrun", "-n", ranks, program, scene, env={"WEFT_DIRECT_COPY": "always"})
        return int(done.stdout)
    return play


@pytest.mark.parametrize("ranks", [2, 7])
def test_a_stopped_target_holds_nothing_up(refusals, ranks):
    assert refusals("stopped", ranks) == 0


@pytest.mark.parametrize("ranks", [2, 7])
def test_commands_go_on_where_the_kernel_stopped(refusals, ranks):
    assert refusals("refused", ranks) > 0


def test_an_accumulate_left_half_done_is_an_error_and_not_repeated(refusals):
    assert refusals("torn", 2) == 1
