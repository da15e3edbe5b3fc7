"""Jobs on two hosts of two ranks each: the choice of transport, and programs over each."""

import re
import shutil

import pytest

pytestmark = pytest.mark.slow

WEFTRUN = ("weftrun", "-H", "hosta:2,hostb:2")
BETWEEN_HOSTS = {"tcp": "tcp", "ofi": "ofi (tcp;ofi_rxm)"}
EVERY_PROVIDER = "tcp;ofi_rxm,verbs;ofi_rxm,efa,cxi:48,opx,psm2:60"
# Replaces /sys/class inside one pretend host, which has a mount namespace of its own.
MAKE_DEVICES = """mount -t tmpfs classes /sys/class; cd /sys/class
    for device in {}; do
        folder=${{device%:*}}/device; mkdir -p $folder
        [ -z "${{device#*:}}" ] || ln -s ../../drivers/${{device#*:}} $folder/driver
    done"""
OMNI_PATH = "infiniband/hfi1_0:hfi1"


def paths_between_hosts(done):
    """Also checks that all four ranks ran Weft, and used shared memory within their hosts."""
    assert sorted(re.findall(r"weft\[(\d)\]: Weft \S+, ", done.stderr)) == list("0123")
    between, within = set(), set()
    for rank, peer, path in re.findall(r"weft\[(\d)\]: reaches rank (\d) over (.*)", done.stderr):
        (within if int(rank) // 2 == int(peer) // 2 else between).add(path)
    assert within == {"shm"}
    return between


@pytest.fixture
def with_devices(cluster, actor, disguise):
    """Runs a job with the default transports, after making up each host's devices."""
    def run_job(on_a, on_b, offered=EVERY_PROVIDER, **env):
        script = '$ON_HOST hosta "$1" && $ON_HOST hostb "$2" && shift 2 && exec "$@"'
        done = cluster("sh", "-c", script, "sh", MAKE_DEVICES.format(on_a),
                       MAKE_DEVICES.format(on_b), *WEFTRUN, actor, "init", "hello", "finalize",
                       env=disguise(offered) | {"WEFT_VERBOSE": "1"} | env)
        assert done.stdout.count("sum 6") == 4
        return done
    return run_job


@pytest.mark.parametrize("devices, offered, path", [
    (OMNI_PATH, EVERY_PROVIDER, "ofi (psm2)"),
    (OMNI_PATH, "verbs;ofi_rxm,opx", "ofi (opx)"),
    (OMNI_PATH, "tcp;ofi_rxm,verbs;ofi_rxm", "tcp"),
    ("cxi/cxi0:cxi_core infiniband/mlx5_0:mlx5_core", EVERY_PROVIDER, "ofi (cxi)"),
    ("infiniband/rdmap0s6:efa", EVERY_PROVIDER, "ofi (efa)"),
    ("infiniband/mlx5_0:mlx5_core", EVERY_PROVIDER, "ofi (verbs;ofi_rxm)"),
], ids=["psm2", "opx", "no-provider", "cxi", "efa", "verbs"])
def test_the_default_follows_the_adapter(with_devices, devices, offered, path):
    assert paths_between_hosts(with_devices(devices, devices, offered)) == {path}


def test_the_ranks_of_a_host_use_different_adapters(with_devices):
    devices = "cxi/cxi0:cxi_core cxi/cxi1:cxi_core"
    done = with_devices(devices, devices, "cxi:48", DISGUISE_DEVICES="cxi0,cxi1")
    assert dict(re.findall(r"weft\[(\d)\]: has opened cxi on (cxi\d)", done.stderr)) == {
        "0": "cxi0", "1": "cxi1", "2": "cxi0", "3": "cxi1"}


def test_opx_makes_no_shared_memory_beside_wefts(with_devices, tmp_path):
    done = with_devices(OMNI_PATH, OMNI_PATH, "opx", DISGUISE_SHM=str(tmp_path))
    assert paths_between_hosts(done) == {"ofi (opx)"} and "disguise: made" not in done.stderr


def test_without_hardware_libfabric_is_not_loaded(with_devices):
    done = with_devices("", "infiniband/rxe0:")
    assert paths_between_hosts(done) == {"tcp"} and "disguise" not in done.stderr


def test_one_host_without_the_adapter_puts_all_on_tcp(with_devices):
    done = with_devices(OMNI_PATH, "")
    assert paths_between_hosts(done) == {"tcp"}
    assert "libfabric is not used: rank 2 has no provider" in done.stderr


def test_an_address_that_both_hosts_have_is_not_used(cluster, actor):
    script = """for host in hosta hostb; do $ON_HOST $host ip addr add 172.17.0.1/16 dev eth0; done
        exec "$@" """
    done = cluster("sh", "-c", script, "sh", *WEFTRUN, actor, "init", "hello", "finalize",
                   status=None,
                   env={"WEFT_TRANSPORTS": "shm,ofi", "WEFT_INTERFACE": "172.17.0.0/16"})
    assert done.returncode != 0 and "two hosts have the address 172.17.0.1" in done.stderr


@pytest.fixture(params=BETWEEN_HOSTS)
def on_two_hosts(request, cluster, tmp_path):
    def run_program(*command):
        done = cluster(*WEFTRUN, *command, cwd=tmp_path, timeout=600, env={
            "WEFT_TRANSPORTS": f"shm,{request.param}", "WEFT_VERBOSE": "1", "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1"})
        assert paths_between_hosts(done) == {BETWEEN_HOSTS[request.param]}
        matched = re.findall(r"tcp;ofi_rxm matched [1-9]\d+ messages", done.stderr)
        assert len(matched) == (4 if request.param == "ofi" else 0)
        return done
    return run_program


def test_lammps_melts(on_two_hosts):
    done = on_two_hosts("lmp", "-in", "/usr/share/lammps/examples/melt/in.melt")
    assert "on 4 procs for 250 steps" in done.stdout
    [last_step] = re.findall(r"^ +250 .*", done.stdout, re.MULTILINE)
    assert last_step.split()[4] == "-2.2812174"


def test_hpcc_succeeds(on_two_hosts, tmp_path):
    shutil.copy("/usr/share/doc/hpcc/examples/_hpccinf.txt", tmp_path / "hpccinf.txt")
    on_two_hosts("hpcc")
    report = (tmp_path / "hpccoutf.txt").read_text()
    assert {"Success=1", "CommWorldProcs=4", "MPIRandomAccess_Errors=0"} <= set(report.split())
    assert "FAILED" not in report


def test_order_holds_across_shared_memory_and_the_provider(cluster, tmp_path):
    cases = ["p2p/random_traffic", "p2p/random_traffic_from_many", "p2p/everyone_to_everyone",
             "threads/matched_probes_share_out_messages"]
    done = cluster("weft-conform", "--mpiexec", "mpiexec.mpich -hosts hosta,hostb", "--keep",
                   tmp_path, *cases, timeout=300,
                   env={"WEFT_TRANSPORTS": "shm,ofi", "WEFT_VERBOSE": "1"})
    assert done.stdout.count("passed") >= len(cases)
    output = "".join(file.read_text() for file in tmp_path.glob("*/*from_many*/output"))
    assert "over shm" in output and "over ofi (tcp;ofi_rxm)" in output
