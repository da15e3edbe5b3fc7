"""weft-bench measures what it says, and notices wrong data and the wrong library."""

import json
import re
from types import SimpleNamespace

import pytest
from matplotlib.figure import Figure

from tools.bench.weft_bench import command, libraries
from tools.bench.weft_bench.measure import Measurement, Sample
from tools.bench.weft_bench.picture import draw
from tools.bench.weft_bench.results import cliffs, compare, doubtful_rows, table
from tools.bench.weft_bench.rows import ROWS, SWEEP, select
from tools.bench.weft_bench.wide import wide_rows

BRIEF = ("weft-bench", "compare", "--rounds", 1, "--seconds", 0.0005)
ALONE = ("--without", "mpich", "--without", "openmpi")


def samples(library, probe, *costs):
    return [Sample("rate", library, cost, probe, probe) for cost in costs]


def test_a_peer_sits_out_rows_that_it_would_run_another_way(tmp_path, monkeypatch):
    for name in ("bin", "lib"):
        (tmp_path / name).mkdir()
    for name in ("mpicc", "mpiexec"):
        (tmp_path / "bin" / name).write_text("#!/bin/sh\necho 'mpiexec (Open MPI) 5.0.11'\n")
        (tmp_path / "bin" / name).chmod(0o755)
    (tmp_path / "lib/libfabric.so.1").touch()
    peer = libraries.Contender("five", libraries.named_peer(f"five={tmp_path}"), tmp_path)
    rows = {row.name: row for row in wide_rows(1)}
    shapes = ["shm-windows-lock-allocated-small", "tcp-windows-lock-created-small",
              "tcp-windows-lock-allocated-small", "ofi-messages-send-small"]
    assert [peer.can_run(rows[f"wide-{shape}"]) for shape in shapes] == [True, True, False, False]
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "lib"))
    assert peer.can_run(rows["wide-ofi-messages-send-small"])


def test_only_samples_of_one_placement_are_compared():
    rows = select(["rate"])
    measured = (samples("a", 40, 1e-7, 2e-7, 9e-7) + samples("b", 44, 4e-7)
                + samples("weft", 38, 5e-8) + [Sample("rate", "weft", 1.0, 40, 160)]
                + samples("a", 160, 5e-7) + samples("weft", 170, 1e-7))
    near, far = compare(measured, rows, ["a", "b"], ["weft"])
    assert (near.placement_ns, far.placement_ns) == (40, 165)
    assert near.medians == pytest.approx({"a": 5, "b": 2.5, "weft": 20})
    assert near.ratios == pytest.approx({"weft": 4})
    # The best peer may be the one that was not seen.
    assert far.ratios == {}
    assert table([near, far], rows, ["a", "b"], ["weft"]).splitlines()[2].split()[-5:] == [
        "2.00", "-", "10.0", "-", "-"]


def test_the_limit_is_the_best_of_its_programs():
    measured = [Sample("bandwidth-1m", name, cost, 40, 40) for name, cost
                in [("weft", 1e-3), ("limit-cached", 2e-4), ("limit-streaming-in", 1e-4)]]
    [result] = compare(measured, select(["bandwidth-1m"]), [], ["weft"])
    assert result.limit == pytest.approx(10.48576) and list(result.medians) == ["weft"]


def test_a_sweep_names_its_cliffs():
    rows = select(["sweep-bcast-3x8", "sweep-bcast-3x61"])
    measured = [Sample(row.name, name, cost) for row, own in zip(rows, (1.05, 2.0))
                for name, cost in [("peer", 1.0), ("weft", own)]]
    assert cliffs(compare(measured, rows, ["peer"], ["weft"])).endswith(
        "at 1 of 2 points\n  0.50 sweep-bcast-3x61\n")


@pytest.mark.parametrize("recheck, cliff_count", [(0, [1]), (3, [1, 0])])
def test_a_recheck_adds_samples_to_the_rows_that_are_behind(monkeypatch, capsys, tmp_path, recheck,
                                                            cliff_count):
    costs = {"sweep-bcast-3x1": [0.5], "sweep-bcast-3x8": [1.05] * 4, "sweep-bcast-3x61": [2, 1, 1]}

    def run_job(measurement, contender, job, rows):
        measurement.versions[contender.name] = "1.0"
        measurement.samples += [
            Sample(row.name, contender.name, costs[row.name].pop(0) if contender.is_weft else 1)
            for row in rows]

    monkeypatch.setattr(Measurement, "run_job", run_job)
    monkeypatch.setattr(libraries, "contenders", lambda *_: [
        SimpleNamespace(name=name, is_weft=name == "weft", can_run=bool) for name in ("a", "weft")])
    monkeypatch.setattr("sys.argv", ["weft-bench", "compare", *costs, "--rounds", "1",
                                     "--recheck", str(recheck)])
    assert command.main(tmp_path, tmp_path) == 0
    assert re.findall(r"at (\d) of 3", capsys.readouterr().out) == list(map(str, cliff_count))
    assert [len(left) for left in costs.values()] == ([0, 0, 0] if recheck else [0, 3, 2])


def test_a_sweep_row_with_no_ratio_is_rechecked():
    rows = select(["barrier", "sweep-bcast-3x1"])
    apart = [Sample(row.name, library, 1, probe, probe) for row in rows
             for library, probe in [("a", 50), ("weft", 200)]]
    assert doubtful_rows(compare(apart, rows, ["a"], ["weft"]), rows) == rows[1:]


def test_a_split_run_measures_and_rechecks_each_placement(monkeypatch, tmp_path):
    costs = {"0 100.0": [0.5], "100.0 inf": [2, 0.5, 0.5]}
    weft = libraries.Contender("weft", libraries.Installation("", tmp_path, tmp_path, "weft"),
                               tmp_path)

    def run_job(measurement, contender, job, rows):
        measurement.versions[contender.name] = "1.0"
        cost = costs[weft.launch(job)[1]["BENCH_PLACEMENT"]].pop(0) if contender.is_weft else 1
        probe = job.placement.low + 50
        measurement.samples.append(Sample(rows[0].name, contender.name, cost, probe, probe))

    monkeypatch.setattr(Measurement, "run_job", run_job)
    monkeypatch.setattr(libraries, "contenders", lambda *_: [
        SimpleNamespace(name="a", is_weft=False, can_run=bool), weft])
    monkeypatch.setattr("sys.argv", ["weft-bench", "compare", "sweep-bcast-3x1", "--rounds", "1",
                                     "--recheck", "9", "--split", "100"])
    assert command.main(tmp_path, tmp_path) == 0
    assert list(costs.values()) == [[], []]


def test_a_sample_waits_for_its_placement(run, source, tmp_path):
    (tmp_path / "probe.c").write_text("""
        char* commons;
        void open_probe(const char* file) { (void)file; }
        static int naps;
        void nap(const void* run) { (void)run, ++naps; }
        double probe(const void* run) { return (void)run, naps < 3 ? 50 : 200; }""")
    program = [file for file in source.glob("tools/bench/program/*.c") if file.name != "probe.c"]
    run("weftcc", "-o", "bench", "probe.c", *program, cwd=tmp_path)
    for wanted, found in [("0 100", "50.0 50.0"), ("100 inf", "200.0 200.0")]:
        done = run("weftrun", "-n", 2, "./bench", "probe", 1, 0.001, "barrier:8:1", cwd=tmp_path,
                   env={"BENCH_PLACEMENT": wanted})
        assert done.stdout.endswith(f" {found}\n")


@pytest.mark.slow
def test_every_kind_of_sweep_runs_and_is_drawn(run, tmp_path):
    run(*BRIEF, *ALONE, "sweep-*x0", "sweep-*x8", "sweep-*x2049", "sweep-*x2048",
        "sweep-nocopy-*x8192",
        "--json", tmp_path / "out.json", "--plot", tmp_path / "out.svg")
    written = json.loads((tmp_path / "out.json").read_text())
    assert {sample["row"].rpartition("x")[0] for sample in written["samples"]} >= {
        row.name.rpartition("x")[0] for row in SWEEP}
    picture = (tmp_path / "out.svg").read_text()
    assert "weft/standard" in picture and "Bandwidth (GB/s)" in picture


@pytest.mark.slow
def test_every_row_runs_on_weft(run, tmp_path):
    shown = run(*BRIEF, *ALONE, "all", "--json", tmp_path / "out.json").stdout
    written = json.loads((tmp_path / "out.json").read_text())
    assert {sample["row"] for sample in written["samples"]} == {row.name for row in ROWS}
    assert all(row.title in shown for row in ROWS)


@pytest.mark.slow
def test_weft_runs_the_binaries_of_its_peers(run, tmp_path):
    run(*BRIEF, "latency-8", "tcp-latency-8", "start-2", "--json", tmp_path / "out.json")
    written = json.loads((tmp_path / "out.json").read_text())
    assert {name: version.split()[0] for name, version in written["libraries"].items()} == {
        "mpich": "MPICH", "openmpi": "Open", "weft/mpich": "Weft", "weft/openmpi": "Weft"}
    [start] = [result for result in written["results"] if result["row"] == "start-2"]
    assert list(start["ratios"]) == ["weft/mpich", "weft/openmpi"]


@pytest.mark.parametrize("case", ["pingpong:4096:1", "vector:4096:8", "unexpected:16:100",
                                  "bytes-latency:61:1"])
def test_wrong_data_ends_the_job(run, source, tmp_path, case):
    (tmp_path / "lossy.c").write_text("""
        #include <mpi.h>
        int MPI_Recv(void* buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                     MPI_Status* status) {
          const int result = PMPI_Recv(buffer, count, type, source, tag, comm, status);
          if (count > 0) ((double*)buffer)[1] += 1;
          return result;
        }""")
    (tmp_path / "probe").write_bytes(bytes(4096))
    run("weftcc", "-o", "bench", "lossy.c", *source.glob("tools/bench/program/*.c"), cwd=tmp_path)
    done = run("weftrun", "-n", 2, "./bench", "probe", 1, 0.001, case, cwd=tmp_path, status=1)
    assert f"{case}: wrong data" in done.stderr


def test_a_peer_that_turns_out_to_be_weft_is_refused(run, prefix):
    done = run(*BRIEF, "--without", "openmpi", "start-2", status=1,
               env={"LD_LIBRARY_PATH": str(prefix / "lib/weft")})
    assert "mpich" in done.stderr


@pytest.mark.parametrize("arguments, complaint", [
    (["latency-9"], "no row matches 'latency-9'"), (["--peer", "new"], "not NAME=PREFIX"),
    (["--peer", "new=/nowhere"], "/nowhere/bin/mpicc"), (["--rounds", "0"], "--rounds 0"),
    (["--recheck", "-1"], "--recheck -1"), (["--split", "0"], "--split 0"),
    (["--seconds", "nan"], "--seconds nan"), (["--without", "mvapich"], "mvapich"),
    (["--json", "/nowhere/out.json"], "/nowhere/out.json")])
def test_bad_arguments_are_named(run, arguments, complaint):
    done = run("weft-bench", "compare", *arguments, status=None)
    assert done.returncode != 0 and complaint in done.stderr and "Traceback" not in done.stderr


def test_a_placement_that_only_one_of_the_sweeps_saw_is_drawn(tmp_path):
    rows = select(["sweep-latency-2x8", "sweep-bandwidth-2x8"])
    measured = [Sample("sweep-latency-2x8", "weft", 1e-7, 200, 200),
                Sample("sweep-bandwidth-2x8", "weft", 1e-7, 40, 40)]
    draw(compare(measured, rows, [], ["weft"]), rows, ["weft"], tmp_path / "out.svg")
    picture = (tmp_path / "out.svg").read_text()
    assert "Cores 40 ns apart" in picture and "Cores 200 ns apart" in picture


def test_a_library_has_one_colour_although_another_is_missing_from_a_panel(monkeypatch):
    rows = select(["sweep-latency-2x8", "sweep-bandwidth-2x8"])
    measured = [Sample(f"sweep-{kind}-2x8", library, 1e-7, 40, 40) for kind, library in
                [("latency", "a"), ("latency", "weft"), ("bandwidth", "b"), ("bandwidth", "weft")]]
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, _: figures.append(figure))
    draw(compare(measured, rows, ["a", "b"], ["weft"]), rows, ["a", "b", "weft"], None)
    [panels] = [figure.axes for figure in figures]
    assert {(line.get_label(), line.get_color()) for axes in panels for line in axes.lines} == {
        ("a", "C0"), ("b", "C1"), ("weft", "C2")}
    assert {text.get_text() for text in panels[0].get_legend().texts} == {"a", "b", "weft"}
