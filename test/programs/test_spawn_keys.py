"""Spawn's keys for where children run and what they see are honoured or refused."""

import os

import pytest

CPUS = sorted(os.sched_getaffinity(0))
LAUNCHERS = {
    "weftrun": "weftrun --bind-to hwthread",
    "hydra": "mpiexec.mpich -bind-to hwthread -n 1",
    "openmpi": "mpiexec.openmpi --allow-run-as-root --oversubscribe -n 1",
}


@pytest.fixture(scope="module")
def spawner(run, source, tmp_path_factory):
    program = tmp_path_factory.mktemp("spawner") / "spawner"
    run("weftcc", source / "test/programs/spawner.c", "-o", program)
    return program


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_what_the_children_see(run, spawner, launcher):
    result = run(*LAUNCHERS[launcher].split(), spawner, 'echo "$A|$B|$C|$APPNUM|$PWD|$(nproc)"',
                 "env", "A=a 'b' $c\nB==\n", "PMIX_ENVAR", "C=3", "appnum", 7, "PMIX_WDIR", "/usr",
                 "bind_to", "none", "map_by", ":OVERSUBSCRIBE", env={"A": "old"})
    assert result.stdout == f"a 'b' $c|=|3|7|/usr|{len(CPUS)}\n" * 2


@pytest.mark.parametrize("key", ["bind_to", "map_by"])
def test_binding(run, spawner, key):
    assert run("weftrun", spawner, "nproc", key, "hwthread").stdout == "1\n1\n"
    assert f'MPI_Comm_spawn: {key} "hwthread" cannot' in run(
        *LAUNCHERS["hydra"].split(), spawner, "nproc", key, "hwthread").stdout


@pytest.mark.parametrize("keys, message", [
    (["hostfile", "/etc/hosts"], "the key hostfile is not supported"),
    (["npernode", 1], "the key npernode is not supported"),
    (["ompi_stdin_target", 0], "the key ompi_stdin_target is not supported"),
    (["hosts", "elsewhere"], "on the host elsewhere"),
    (["wdir", "/", "PMIX_WDIR", "/usr"], "the keys wdir and PMIX_WDIR disagree"),
    (["env", "=1"], "names no variable"),
])
def test_refusals(run, spawner, keys, message):
    said = run("weftrun", spawner, "echo started", *keys).stdout
    assert said.startswith("refused: ") and message in said and "started" not in said
