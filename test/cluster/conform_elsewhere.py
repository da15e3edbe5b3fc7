"""weft-conform in two halves, since compiling on an emulated host takes minutes.

    conform_elsewhere.py PREFIX build FOLDER CASE...    compiles the cases into FOLDER
    conform_elsewhere.py PREFIX run FOLDER JOBS MPIEXEC CASE...    runs them in new folders in JOBS
"""

import pickle
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

PREFIX = Path(sys.argv[1])
SHARE = PREFIX / "share/weft/conform"
sys.dont_write_bytecode = True
sys.path.insert(0, str(SHARE))

from weft_conform import behaviour, catalogue, library, programs  # noqa: E402

SECONDS_PER_JOB = 600
# One job leaves a host idle while it waits for the other.
JOBS_AT_ONCE = 3
# These need their children on the parent's host, and to outlive them. Hydra gives them neither, so
# Weft is to start the children itself, as it does under Slurm.
SPAWNING = ["dynamic", "coll/many_ranks_get_no_data_from_the_dead"]
AS_UNDER_SLURM = ["-genv", "PMI_JOBID", "1", "-genv", "SLURM_STEP_ID", "0"]
# Hydra's status tells of the deaths, so these cases are judged by what each rank reports.
TOLERANT = ["sh", "-c", '"$@"; true', "sh", "weftrun", "--with-ft", "ulfm", "-H", "hosta,hostb",
            "--map-by", "node"]


def build(folder: Path, patterns: list[str]) -> None:
    sources = (SHARE / "cases/sections.tsv").resolve().parent
    cases = [case for case in catalogue.select(catalogue.read_cases(sources), patterns, [])
             if case.unit and "BIG" not in case.flags]
    weft = library.identify([str(PREFIX / "bin/weftcc"), "-DSMALL_SIZES"],
                            [str(PREFIX / "bin/weftrun")], sources, folder, SECONDS_PER_JOB)
    built = programs.Builder(weft, sources, folder).build(cases)
    (folder / "built").write_bytes(pickle.dumps((weft, cases, built)))


def run(folder: Path, jobs: Path, mpiexec: str, patterns: list[str]) -> None:
    weft, cases, built = pickle.loads((folder / "built").read_bytes())
    jobs.mkdir()

    def run_one(case: catalogue.Case) -> None:
        launcher = shlex.split(mpiexec) + AS_UNDER_SLURM * any(map(case.matches, SPAWNING))
        if "LOSES_RANKS" in case.flags:
            launcher = TOLERANT
        result = behaviour.run_case(case, built[case.unit], replace(weft, mpiexec=launcher), jobs,
                                    SECONDS_PER_JOB)
        print(f"{result.verdict.value} {jobs} {case.name} {result.seconds:.1f} s {result.reason}\n"
              f"{result.output}", end="", flush=True)

    with ThreadPoolExecutor(JOBS_AT_ONCE) as pool:
        list(pool.map(run_one, catalogue.select(cases, patterns, [])))


if sys.argv[2] == "build":
    build(Path(sys.argv[3]), sys.argv[4:])
else:
    run(Path(sys.argv[3]), Path(sys.argv[4]), sys.argv[5], sys.argv[6:])
