"""A rank's other threads, and Weft's own, hold up no call."""

import pytest


@pytest.fixture(scope="module")
def play(run, source, tmp_path_factory):
    program = tmp_path_factory.mktemp("threads") / "threads"
    run("weftcc", "-O2", "-pthread", "-rdynamic", source / "test/endurance/threads.c",
        "-o", program)

    def play_scene(scene, ranks, **options):
        assert run("weftrun", "-n", ranks, program, scene, **options).stdout == "0\n" * ranks
    return play_scene


@pytest.mark.parametrize("scene", ["fork_beside_window", "threads_fork"])
def test_a_forked_child_finalizes(play, transport, scene):
    play(scene, 2, env=transport)


def test_the_child_of_a_lone_rank_finalizes(play):
    play("threads_fork", 1)


def test_a_loop_of_tests_does_not_yield(play):
    play("threads_test", 1)


@pytest.mark.parametrize("path", ["shm", "tcp"])
def test_traffic_with_no_backlog_starts_no_thread(play, path):
    play("no_backlog", 2, env={"WEFT_TRANSPORTS": path})
