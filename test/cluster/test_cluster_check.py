"""weft-info --cluster"""

import re

import pytest

pytestmark = pytest.mark.slow

CHECK = ["weftrun", "-H", "hosta:2,hostb:2", "weft-info", "--cluster"]


@pytest.mark.parametrize("command, env, transport", [
    (CHECK, {"WEFT_LAUNCHERS": "openmpi"}, "tcp"),
    (CHECK, {"WEFT_TRANSPORTS": "shm,ofi", "FI_PROVIDER": "tcp;ofi_rxm"}, "ofi (tcp;ofi_rxm)"),
    (["srun", "--mpi=pmix", "-N2", "-n3", "weft-info", "--cluster"], {}, "tcp")],
    ids=["openmpi", "hydra", "slurm"])
def test_a_working_path_has_one_row(cluster, command, env, transport):
    output = cluster(*command, env=env, slurm=command[0] == "srun").stdout
    [row] = re.findall(r"^hosta +eth0 +hostb +eth0 +(.*?) +(\S+) us +(\S+) MB/s$", output, re.M)
    assert row[0] == transport and float(row[1]) > 0 and float(row[2]) > 0
    assert "broken:" not in output


def test_a_slow_path_is_named_with_what_is_odd_about_it(cluster):
    spoil = ("ip link set eth0 mtu 9000 && "
             "tc qdisc add dev eth0 root tbf rate 40mbit burst 64k latency 50ms")
    output = cluster("sh", "-c", f'$ON_HOST hosta "{spoil}" && exec "$@"', "sh", *CHECK).stdout
    found = re.search(r"slow: hosta \(rank 0\) to hostb \(rank 2\): (\S+) MB/s on a link of "
                      r"1250.0 MB/s.*; the MTU is 9000 on hosta and 1500 on hostb", output)
    assert found and float(found[1]) < 10, output


def test_a_broken_path_is_named_with_its_cause(cluster):
    done = cluster(*CHECK, status=1, timeout=100,
                   env={"WEFT_TRANSPORTS": "shm", "WEFT_TCP_TIMEOUT": "1"})
    assert re.search(r"broken: hosta \(rank 0\) to hostb \(rank 2\): none of the transports",
                     done.stdout), done.stdout


def test_it_needs_two_hosts(run):
    assert "two or more hosts" in run("weft-info", "--cluster", status=2).stderr
