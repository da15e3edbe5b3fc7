"""weft-bench's wide suite covers what it says, and sums it up rightly."""

import json
import re
import sys

import pytest

from tools.bench.weft_bench import measure
from tools.bench.weft_bench.languages import SHAPES
from tools.bench.weft_bench.libraries import Contender, Installation
from tools.bench.weft_bench.measure import FailedJob, Measurement, Sample
from tools.bench.weft_bench.results import compare, wide_summary
from tools.bench.weft_bench.rows import select
from tools.bench.weft_bench.wide import SIZES, wide_rows


def test_a_seed_draws_each_size_within_its_class():
    sizes = {seed: {row.name: row.size for row in wide_rows(seed)} for seed in (1, 2)}
    assert sizes[1] == {row.name: row.size for row in wide_rows(1)}
    assert sizes[1].keys() == sizes[2].keys() and sizes[1] != sizes[2]
    for name, size in sizes[2].items():
        least, most = SIZES.get(name.rpartition("-")[2], SIZES["word"])
        assert least <= size <= most and size % 8 == 0
        assert size == sizes[2][name.replace("-tcp-", "-shm-").replace("-ofi-", "-shm-")]


def test_the_summary_has_the_means_and_the_rows_that_are_behind():
    ratios = {"wide-shm-probes-idle": 8, "wide-shm-constructors-dup": 2,
              "wide-shm-constructors-split": 0.5}
    rows = select(list(ratios), wide_rows(1))
    samples = [Sample(name, library, cost) for name, ratio in ratios.items()
               for library, cost in [("fast", ratio), ("slow", 100), ("weft", 1)]]
    assert wide_summary(compare(samples, rows, ["fast", "slow"], ["weft"])).splitlines()[1:] == [
        "Wide suite over shm: geometric mean 2.00 times the best peer; more than 10% behind it in "
        "1 of 3 rows", "  probes 8.00, constructors 1.00", "  0.50 constructors-split"]


@pytest.mark.parametrize("family", ["openmpi", "weft"])
def test_only_a_peer_sits_out_a_row_that_it_fails(monkeypatch, tmp_path, family):
    earlier, failing, later = rows = select(
        ["wide-shm-probes-idle", "wide-shm-constructors-dup", "wide-shm-files-open"], wide_rows(1))

    def run_to_end(command, *_):
        output = "library Open MPI\nranks 2\n"
        for row in rows:
            if (case := row.case(row.kernel)) in command:
                output += f"starting {case}\n"
                if row == failing:
                    raise FailedJob("crashed", output + f"sample {case} 1 0 0\n")
                output += f"sample {case} 1 0 0\n"
        return output, 1

    monkeypatch.setattr(measure, "run_to_end", run_to_end)
    measurement = Measurement(tmp_path, 0.001)
    contender = Contender("a", Installation("a", tmp_path, tmp_path, family), tmp_path)
    if family == "weft":
        with pytest.raises(FailedJob):
            measurement.run_job(contender, later.job, rows)
    else:
        measurement.run_job(contender, later.job, rows)
        assert measurement.absent == {(failing.name, "a")}
        assert measurement.samples == [Sample(earlier.name, "a", 1), Sample(later.name, "a", 1)]


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["shm", "tcp", "ofi"])
def test_every_wide_row_runs_on_weft_and_finds_its_data_right(run, tmp_path, transport):
    run("weft-bench", "compare", "--rounds", 1, "--seconds", 0.0001, "--without", "mpich",
        "--without", "openmpi", "--seed", 5, f"wide-{transport}-*", "--json", tmp_path / "out.json")
    written = json.loads((tmp_path / "out.json").read_text())
    assert {sample["row"] for sample in written["samples"]} == {
        row.name for row in wide_rows(5) if row.name.startswith(f"wide-{transport}-")}


@pytest.mark.slow
def test_the_families_are_drawn(run, tmp_path):
    run("weft-bench", "compare", "--rounds", 3, "--seconds", 0.0001, "--without", "mpich",
        "wide-shm-probes-*", "--plot", tmp_path / "out.svg")
    picture = (tmp_path / "out.svg").read_text()
    assert "probes" in picture and "Shared memory: " in picture


@pytest.mark.slow
def test_the_sample_runs_through_each_language(run, source, prefix):
    shown = run(sys.executable, "-m", "tools.bench.weft_bench.languages", prefix, "--rounds", 1,
                "--seconds", 0.0001, cwd=source).stdout
    assert re.findall(r"(\S+): geometric mean", shown) == ["Fortran", "C++", "mpi4py"]
    assert len(shown.splitlines()) == 3 * (1 + len(SHAPES))
