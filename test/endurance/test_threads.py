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


def test_the_progress_thread_has_a_stack_beside_large_thread_local_data(run, tmp_path):
    """Fortran's threadprivate arrays can be larger than a thread's usual stack."""
    (tmp_path / "large.c").write_text("""
        #include <mpi.h>
        #include <unistd.h>
        static _Thread_local volatile char scratch[32 << 20];
        int main(void) {
          int rank, value = 7;
          MPI_Request request;
          MPI_Init(NULL, NULL);
          MPI_Comm_rank(MPI_COMM_WORLD, &rank);
          scratch[rank] = 1;
          if (rank == 0) {
            MPI_Irecv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
            while (access("sent", F_OK) != 0) usleep(1000);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
          } else {
            MPI_Ssend(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
            value = symlink(".", "sent") + 1;
          }
          MPI_Finalize();
          return value != 1;
        }""")
    run("weftcc", "large.c", "-o", "large", cwd=tmp_path)
    run("weftrun", "-n", 2, "./large", cwd=tmp_path)
