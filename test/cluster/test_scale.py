"""A rank's memory and descriptors follow the peers that it talks to, not the size of the job."""

import re
import resource

import pytest

pytestmark = pytest.mark.slow


def usual_limit():
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))


@pytest.fixture(scope="module")
def program(run, source, tmp_path_factory):
    path = tmp_path_factory.mktemp("footprint") / "footprint"
    run("weftcc", source / "test/cluster/footprint.c", "-o", path)
    return path


@pytest.fixture(scope="module")
def footprint(run, program):
    """Gives the median rank's KiB and descriptors."""
    def measure(transport, ranks, peers):
        words = run("weftrun", "-n", ranks, program, peers, env={"WEFT_TRANSPORTS": transport},
                    preexec_fn=usual_limit, timeout=600).stdout.split()
        return int(words[0]), int(words[2])
    return measure


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_a_larger_job_costs_a_rank_little(footprint, transport):
    (memory, descriptors), (more_memory, more_descriptors) = (
        footprint(transport, ranks, 1) for ranks in (32, 320))
    # The ranks that are gathering the figures may already have called.
    assert more_descriptors <= descriptors + 8
    assert more_memory - memory < 2 * (320 - 32)


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_all_to_all_of_320_ranks_fits_the_usual_limit(footprint, transport):
    footprint(transport, 320, "all")


def test_a_larger_job_across_hosts_costs_the_launcher_and_a_rank_little(cluster, program):
    def measure(ranks):
        # Hydra's proxies print each request, and its arguments on a line of their own.
        said = cluster("mpiexec.mpich", "-verbose", "-hosts", "hosta,hostb", "-ppn", ranks // 2,
                       "-n", ranks, program, 1, preexec_fn=usual_limit, timeout=600).stdout
        requests = re.findall(r"got pmi command \(from \d+\): (\w+)", said)
        memory = int(re.search(r"(\d+) KiB \d+ descriptors", said)[1])
        print(f"{ranks} ranks: {len(requests)} requests, {memory} KiB")
        assert ranks <= len(requests) <= 10 * ranks + 10
        assert requests.count("put") <= 2 and requests.count("get") <= ranks + 2
        return memory

    memory, more_memory = map(measure, (48, 320))
    assert more_memory - memory < (320 - 48) / 2
