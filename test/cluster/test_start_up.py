"""How ranks find their hosts and each other, where that is not as the launcher says."""

import re

import pytest

pytestmark = pytest.mark.slow

HELLO = ("init", "hello", "finalize")
HYDRA = ("mpiexec.mpich", "-hosts", "hosta:2,hostb:2", "-n", 4)


@pytest.fixture(scope="module")
def neighbours(run, source, tmp_path_factory):
    program = tmp_path_factory.mktemp("neighbours") / "neighbours"
    run("weftcc", source / "test/cluster/neighbours.c", "-o", program)
    return program


def test_ranks_of_one_host_in_two_network_namespaces(cluster, neighbours):
    enter = """pods=(a b a b); holder=$(< /run/hosts/host${pods[PMI_RANK]}.pid)
        exec nsenter --target $holder --net "$0" shared"""
    done = cluster("mpiexec.mpich", "-n", 4, "bash", "-c", enter, neighbours)
    assert done.stdout.split() == ["0", "1", "0", "1"]


def test_two_names_of_one_host(cluster, neighbours):
    done = cluster("mpiexec.mpich", "-launcher", "fork", "-hosts", "head,localhost", "-n", 4,
                   neighbours, "shared")
    assert done.stdout.split() == ["0"] * 4


def test_hosts_restored_from_one_snapshot(cluster, neighbours, tmp_path):
    # The hosts have one boot id already, and this gives their networks one number.
    (tmp_path / "net").touch()
    disguise = f'mount --bind {tmp_path} /proc/$$/ns && exec "$0" shared'
    assert cluster(*HYDRA, "sh", "-c", disguise, neighbours).stdout.split() == ["0", "0", "2", "2"]


def test_hosts_that_tcp_does_not_join_start_through_the_launcher(cluster, records):
    done = cluster("sh", "-ec", '$ON_HOST hostb ip route add prohibit 10.77.0.1; exec "$@"', "sh",
                   *HYDRA, records, "agree")
    assert done.stdout == "rank 1 objects; ; 2 hosts\n" * 4
    [line] = done.stderr.splitlines()
    assert re.fullmatch(r"weft\[0\]: .* 2 ranks .* over TCP .*WEFT_EXCHANGE=launcher.*", line)


def test_a_rank_that_cannot_start_ends_the_job(cluster, actor):
    done = cluster(*HYDRA[:-1], 3, actor, *HELLO, ":", "-n", 1, "env", "WEFT_INTERFACE=10.9.0.0/16",
                   actor, *HELLO, status=None, timeout=60)
    assert done.returncode != 0 and "matches no interface" in done.stderr


def test_more_ranks_on_a_host_than_its_backlog_holds(cluster, neighbours):
    done = cluster("sh", "-ec", 'echo 1 > /proc/sys/net/core/somaxconn; exec "$@"', "sh",
                   "mpiexec.mpich", "-n", 8, neighbours, "shared", timeout=60)
    assert done.stdout.split() == ["0"] * 8


def test_a_leader_keeps_no_socket_of_the_start(cluster, actor):
    done = cluster("mpiexec.mpich", "-hosts", "hosta:24,hostb:1", "-n", 25, actor, "init",
                   "0:system=ls -l /proc/$PPID/fd", "finalize")
    assert 0 < done.stdout.count("socket:") < 16
