"""weftrun --stats: the heaviest sites, who is waited for, and jobs that are cut short."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from profiles import line_of, read_sites, read_trace

HYDRA = ("mpiexec.hydra", "-iface", "lo")


@pytest.fixture(scope="module", params=["shm", "tcp"])
def reports(request, run, slow):
    """These scenes mostly sleep, so they run side by side."""
    scenes = {"collectives": 4, "rooted": 4, "relayed": 3, "messages": 4, "bulk": 2, "paused": 2}
    with ThreadPoolExecutor(len(scenes)) as pool:
        jobs = {scene: pool.submit(run, "weftrun", "--stats", "-n", ranks, slow, scene,
                                   env={"WEFT_TRANSPORTS": request.param})
                for scene, ranks in scenes.items()}
    return {scene: job.result().stderr for scene, job in jobs.items()}


@pytest.mark.parametrize("scene, label, call, late", [
    ("collectives", "allreduce", "MPI_Allreduce", 1), ("collectives", "barrier", "MPI_Barrier", 3),
    ("collectives", "ibarrier", "MPI_Wait", 2), ("collectives", "fence", "MPI_Win_fence", 0),
    ("rooted", "bcast", "MPI_Bcast", 2), ("rooted", "reduce", "MPI_Reduce", 3),
    ("relayed", "relayed", "MPI_Barrier", 1),
    ("messages", "chain", "MPI_Recv", 0), ("messages", "waitall", "MPI_Waitall", 2),
    ("messages", "ssend", "MPI_Ssend", 3), ("bulk", "bulk_send", "MPI_Send", 1)])
def test_each_site_names_its_late_rank(reports, scene, label, call, late):
    site = read_sites(reports[scene])[line_of(label)]
    assert (site.call, site.late[:1]) == (call, [late]), reports[scene]
    assert site.waiting > 0.15


def test_the_closing_sentences(reports):
    assert re.search(r"MPI takes \d+% of the time: \d+% is waiting", reports["messages"])
    assert re.search(rf"Ranks 1-3 wait for rank 0 in MPI_Recv at {line_of('chain')} \(messages\): ",
                     reports["messages"])
    assert "Rank 3 computes longest" in reports["rooted"]


def test_a_copy_is_transfer(reports):
    # 48 MiB take longer than this at any speed of memory.
    assert read_sites(reports["bulk"])[line_of("bulk_receive")].transfer >= 0.001


def test_pcontrol(reports):
    sites = read_sites(reports["paused"])
    assert line_of("unseen") not in sites and sites[line_of("seen")].calls == 2
    assert float(re.search(r"MPI_Pcontrol left out ([\d.]+) s", reports["paused"])[1]) > 0.1


def test_polling_is_waiting_and_work_between_polls_is_not(run, slow):
    report = run("weftrun", "--stats", "-n", 4, slow, "polls").stderr
    sites = read_sites(report)
    for label in ("spin", "nap"):
        assert sites[line_of(label)].waiting > 0.25 and sites[line_of(label)].late == [0], report
    seconds, waiting = map(float, re.search(r": +3 +([\d.]+) +([\d.]+)", report).groups())
    assert seconds - waiting > 0.25, report
    assert "Rank 1 polls for rank 0 in MPI_Test" in report


ENDINGS = {
    "deadlock": (("weftrun",), "deadlocks", 125, None),
    "timeout": (("weftrun", "--timeout", 3), "never_ends", 124, None),
    "abort": (("weftrun",), "aborts", 7, None),
    "crash": (("weftrun",), "crashes", 137, "rank 0"),
    "hydra": (HYDRA, "imbalance", 0, None),
    "hydra deadlock": (HYDRA, "deadlocks", 125, None),
    "hydra abort": (HYDRA, "aborts", 7, "ranks 1-2"),
}


@pytest.fixture(scope="module")
def endings(run, slow, tmp_path_factory):
    folder = tmp_path_factory.mktemp("endings")
    with ThreadPoolExecutor(len(ENDINGS)) as pool:
        return folder, {
            name: pool.submit(run, *launcher, "-n", 3, slow, scene, status=status, cwd=folder,
                              env={"WEFT_STATS": "1", "WEFT_TRACE": name})
            for name, (launcher, scene, status, _) in ENDINGS.items()}


@pytest.mark.parametrize("name", ENDINGS)
def test_however_the_job_ends(endings, name):
    folder, jobs = endings
    report = jobs[name].result().stderr
    sites = read_sites(report)
    missing = ENDINGS[name][-1]
    assert re.findall(r"no figures from (.*)\.", report) == ([missing] if missing else [])
    ranks = len(read_trace(folder / name)["otherData"]["ranks"])
    assert ranks == {None: 3, "rank 0": 2, "ranks 1-2": 1}[missing]
    assert sites[line_of("before_end")].calls == 3 * ranks
    assert sites[line_of("before_end")].late == ([1] if ranks > 1 else []), report
    if name == "timeout":
        assert sites[line_of("never")].late == [2], report
    if "deadlock" in name:
        assert sites[line_of("deadlock")].calls == 3


def test_a_wrong_call_fails_as_it_does_unobserved(run, slow, tmp_path):
    run("weftrun", "--stats", "--trace", tmp_path / "trace", "-n", 1, slow, "mistakes")


def test_one_rank_may_keep_statistics_alone(run, slow):
    done = run(*HYDRA, "-n", 1, "-env", "WEFT_STATS", 1, slow, "imbalance", ":", "-n", 2, slow,
               "imbalance")
    assert "no figures from ranks 1-2" in done.stderr
