"""Jobs that meet, or are spawned, across two hosts."""

import pytest

pytestmark = pytest.mark.slow

OPEN_MPI = "mpiexec.openmpi --allow-run-as-root --bind-to none"


@pytest.fixture(scope="module")
def programs(run, source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    run("weftcc", source / "test/dynamic/jobs.c", "-o", folder / "jobs")
    for abi in ("mpich", "standard"):
        run("weftcc", f"--abi={abi}", source / "test/dynamic/puppet.c", "-o", folder / abi)
    return folder


def test_programs_of_different_abis_meet_through_a_name(cluster, programs, tmp_path):
    done = cluster("bash", "-ec", rf"""
        mkfifo orders; touch server
        $ON_HOST hosta {programs}/mpich < orders > server & exec 3> orders
        printf 'open\tip_port=7001\n' >&3
        until read -r _ port < server; do sleep 0.02; done
        printf 'accept\t%s\nrecv\t0\t5\t9\nrecv\t0\t5\t9\n' $port >&3
        printf 'connect\t%s\nsend\t0\tbeef\n' $port | $ON_HOST hostb {programs}/standard
        exec 3>&-; wait; cat server""", cwd=tmp_path)
    *client, port, accepted, received, ended = done.stdout.splitlines()
    assert client == ["ok 0", "ok "] and port.endswith(",10.77.0.1:7001")
    assert (accepted, received) == ("ok 0", "ok 5 2 beef")
    assert ended.startswith("PROC_ABORTED") and "on hostb) has disconnected" in ended


def test_an_address_that_does_not_answer_gives_the_timeout(cluster, programs):
    # Frames for this neighbour go to a station that the cluster does not have.
    name = f"weft2:{1:016}:{1:016}:{1:032},10.77.0.9:7001"
    done = cluster("bash", "-ec", rf"""
        ip neighbour add 10.77.0.9 lladdr 02:00:00:00:00:09 dev br0
        printf 'connect\t{name}\ttimeout=0.3\nconnect\t{name}\n' | {programs}/mpich""",
                   env={"WEFT_TCP_TIMEOUT": "1"})
    by_key, by_setting = done.stdout.splitlines()
    assert by_key.startswith("PORT") and "in time" in by_key
    assert by_setting.startswith("PORT") and "no answer in 1 s" in by_setting


def test_a_host_that_falls_silent_is_lost(cluster, programs, tmp_path):
    done = cluster("bash", "-ec", rf"""
        mkfifo orders; touch server
        $ON_HOST hosta {programs}/mpich < orders > server & one=$!; exec 3> orders
        echo open >&3
        until read -r _ port < server; do sleep 0.02; done
        printf 'accept\t%s\nrecv\t0\t5\t9\n' $port >&3
        ({{ printf 'connect\t%s\n' $port; sleep 100; }} | $ON_HOST hostb {programs}/mpich) \
            > client 3>&- &
        until [ -s client ] && grep -q 'ok 0' server; do sleep 0.02; done
        ip link set to-hostb nomaster
        exec 3>&-; wait $one; cat server""", cwd=tmp_path, env={"WEFT_TCP_TIMEOUT": "2"})
    last = done.stdout.splitlines()[-1]
    assert last.startswith("PROC_ABORTED") and "on hostb) is lost" in last


def test_three_jobs_of_several_ranks(cluster, programs, tmp_path):
    done = cluster("bash", "-ec", f"""
        mpiexec.mpich -hosts hosta,hostb -n 2 {programs}/jobs server port > server & one=$!
        $ON_HOST hosta weftrun -n 2 {programs}/jobs first port > first & two=$!
        $ON_HOST hostb weftrun -n 2 {programs}/jobs second port > second
        wait $one; wait $two; cat server first second""", cwd=tmp_path)
    assert done.stdout.splitlines() == [
        "server meets first@hosta first@hosta", "first meets server@hosta server@hostb",
        "first meets second@hostb second@hostb", "second meets first@hosta first@hosta"]


@pytest.mark.parametrize("launcher", [
    "mpiexec.mpich -hosts hosta,hostb", f"{OPEN_MPI} -H hosta,hostb", "srun --mpi=pmi2 -m cyclic"],
    ids=["hydra", "openmpi", "srun-pmi2"])
def test_a_job_finds_its_names_with_no_shared_folder(cluster, launcher, tmp_path):
    done = cluster("bash", "-ec", f"""
        mkdir -p -m 700 /tmp/weft-names-$UID
        $ON_HOST hostb mount -t tmpfs -o mode=700 names /tmp/weft-names-$UID
        weft-conform --mpiexec '{launcher}' --keep . dynamic/published_names""",
                   cwd=tmp_path, slurm=launcher.startswith("srun"))
    assert "passed dynamic/published_names" in done.stdout


@pytest.mark.parametrize("launcher, host", [
    ("mpiexec.mpich -hosts hosta:1,hostb:2 -n 1", "hostb"),
    (f"{OPEN_MPI} -H hosta:1,hostb:2 -n 1", "hostb"),
    ("srun --mpi=pmi2 -w hosta -n1", "hosta"), ("srun --mpi=pmix -w hosta -n1", "hosta"),
], ids=["hydra", "openmpi", "srun-pmi2", "srun-pmix"])
def test_spawn(cluster, programs, launcher, host):
    done = cluster(*launcher.split(), programs / "jobs", "parent", 2, "host", host,
                   slurm=launcher.startswith("srun"))
    assert sorted(done.stdout.splitlines()) == [
        "a child meets parent@hosta", f"parent meets a child@{host} a child@{host}"]
