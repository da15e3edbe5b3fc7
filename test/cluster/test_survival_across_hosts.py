"""The docs' solver loses one host's ranks, or the host itself, under each cluster launcher."""

import re

import pytest

pytestmark = pytest.mark.slow

SOLVE = "12000 10"
TIMEOUT = 3
# The launcher may wait for minutes for a host that has gone, so only the result is awaited.
SCRIPT = """
    weftrun --with-ft ulfm {placement} -n 4 {heat} {solve} > out 2>&1 &
    until [ "$(grep -c holding out)" = 4 ]; do kill -0 $! || break; sleep 0.02; done
    {loss}
    touch lost; start=$(date +%s.%N)
    until grep -q result out; do kill -0 $! || break; sleep 0.02; done
    cat out; echo from "$start" to "$(date +%s.%N)"
"""
KILL = "$ON_HOST host{} kill -9 $(awk '/holding [{}]/ {{ print $3 }}' out)"
# With the link down first, no word of the deaths gets out.
CRASH = "ip link set to-hosta down; " + KILL.format("a", "01")
RXM = {"WEFT_TRANSPORTS": "shm,ofi", "FI_PROVIDER": "tcp;ofi_rxm"}


@pytest.mark.parametrize("launcher, loss, env", [
    pytest.param("slurm", CRASH, {}, id="slurm-host"),
    pytest.param("slurm", CRASH, RXM, id="slurm-host-fabric"),
    pytest.param("hydra", KILL.format("a", "01"), {}, id="hydra-ranks"),
    pytest.param("openmpi", KILL.format("b", "3"), {}, id="openmpi-rank")])
def test_the_solver_survives(run, cluster, heat, tmp_path, launcher, loss, env):
    wanted = run("weftrun", heat, *SOLVE.split()).stdout.split()[1]
    slurm = launcher == "slurm"
    script = SCRIPT.format(placement="" if slurm else "-H hosta:2,hostb:2", heat=heat, solve=SOLVE,
                           loss=loss)
    allocation = ["salloc", "--no-kill", "-N2", "--ntasks-per-node=2"] if slurm else []
    done = cluster(*allocation, "bash", "-c", script, slurm=slurm, cwd=tmp_path, timeout=60,
                   env=env | {"WEFT_LAUNCHERS": launcher, "WEFT_TCP_TIMEOUT": str(TIMEOUT),
                              "KILL_HOLD": str(tmp_path / "lost")})
    survivors = 3 if launcher == "openmpi" else 2
    assert f"result {wanted} on {survivors} ranks" in done.stdout, done.stdout + done.stderr
    start, end = map(float, re.findall(r"from (\S+) to (\S+)", done.stdout)[0])
    print(f"{end - start:.2f} s")
    assert end - start < 5 * TIMEOUT


@pytest.mark.parametrize("mode, ranks", [("late", 4), ("fork", 2)])
def test_no_survivor_passes_a_barrier(cluster, mortal, mode, ranks):
    """Rank 1 leads the second host. A child that it forks outlives it by 20 seconds."""
    done = cluster("weftrun", "--with-ft", "ulfm", "-H", "hosta:2,hostb:2", "--map-by", "node",
                   "-n", ranks, mortal, mode, env={"WEFT_LAUNCHERS": "hydra"}, status=None)
    times = [float(time) for time in re.findall(r" at (\S+)", done.stdout)]
    assert done.stdout.count("failed at") == ranks - 1, done.stdout + done.stderr
    assert "rank 1 was killed by signal 9" in done.stderr
    assert max(times) - min(times) < 10, done.stdout + done.stderr


def test_a_death_before_the_start_ends_the_job(cluster, mortal):
    done = cluster("weftrun", "--with-ft", "ulfm", "-H", "hosta,hostb", "sh", "-c",
                   '[ "$WEFTRUN_RANK" = 0 ] && exec "$0" kill', mortal, status=None,
                   env={"WEFT_LAUNCHERS": "hydra", "WEFT_START_TIMEOUT": "1"})
    assert done.returncode != 0 and "not all ranks have started MPI within 1 s" in done.stderr
