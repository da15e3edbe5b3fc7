"""Runs the jobs, interleaving the libraries, and collects their samples."""

import os
import subprocess
import sys
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from .libraries import Contender
from .rows import Job, Placement, Refusal, Row

SAMPLES_IN_A_JOB = 3
# On top of the time that its samples should take.
JOB_TIMEOUT = 300
# For each case of the program, the rows that it serves and whose figure it is.
Cases = dict[str, list[tuple[Row, str]]]


class FailedJob(Refusal):
    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


@dataclass(frozen=True)
class Sample:
    row: str
    library: str
    # Less is better: seconds for one operation, bytes, or a share of a core.
    cost: float
    # The probes around it, in nanoseconds; 0 if the row has none.
    before: float = 0
    after: float = 0


def two_cores() -> set[int]:
    """Two of the CPUs that this process may use, on different cores."""
    cores: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text(), cpu)
    if len(cores) < 2:
        raise Refusal("the benchmark needs two cores, and this process may use only one")
    return set(list(cores.values())[:2])


def cases_of(contender: Contender, rows: list[Row]) -> Cases:
    cases: Cases = defaultdict(list)
    for row in rows:
        if row.kernel:
            cases[row.case(row.kernel)].append((row, contender.name))
        for limit in row.limits if contender.is_weft else ():
            cases[row.case(limit)].append((row, limit))
    return cases


def run_to_end(command: list[str], environment: dict[str, str], cpus: set[int],
               timeout: float) -> tuple[str, float]:
    """Returns the output and the seconds taken."""
    own_cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus or own_cpus)
    start = time.perf_counter()
    with subprocess.Popen(command, env=os.environ | environment, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          errors="replace") as process:
        os.sched_setaffinity(0, own_cpus)
        # A timeout given to `communicate` would make it poll for the exit, and add to the time.
        watchdog = threading.Timer(timeout, process.terminate)
        watchdog.start()
        try:
            output, errors = process.communicate()
            seconds = time.perf_counter() - start
        finally:
            watchdog.cancel()
            process.terminate()
    if process.returncode != 0 or seconds > timeout:
        ending = "was stopped" if seconds > timeout else f"ended with status {process.returncode}"
        raise FailedJob(f"{' '.join(command)} {ending} after {seconds:.0f} s\n{errors}", output)
    return output, seconds


@dataclass
class Measurement:
    work: Path
    sample_seconds: float
    cores: set[int] = field(default_factory=two_cores)
    samples: list[Sample] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    # The rows and libraries that do not go together.
    absent: set[tuple[str, str]] = field(default_factory=set)
    rounds: int = 0

    def run_round(self, title: str, points: list[tuple[Row, Placement]],
                  contenders: list[Contender]) -> None:
        jobs: dict[Job, list[Row]] = {}
        for row, placement in points:
            jobs.setdefault(replace(row.job, placement=placement), []).append(row)
        print(f"{title} ", end="", file=sys.stderr, flush=True)
        # No library always follows the same other one's job.
        shift = self.rounds % len(contenders)
        self.rounds += 1
        for job, its_rows in jobs.items():
            for contender in contenders[shift:] + contenders[:shift]:
                self.absent |= {(row.name, contender.name) for row in its_rows
                                if not contender.can_run(row)}
                self.run_job(contender, job, its_rows)
                print(".", end="", file=sys.stderr, flush=True)
        print(file=sys.stderr)

    def run_job(self, contender: Contender, job: Job, rows: list[Row]) -> None:
        """A peer that fails a wide row sits it out from then on."""
        while rows := [row for row in rows if (row.name, contender.name) not in self.absent]:
            try:
                return self.run_rows(contender, job, rows)
            except FailedJob as failure:
                finished, _, last = failure.output.rpartition("\nstarting ")
                failed = [row.name for row in rows if last.split()[:1] == [row.case(row.kernel)]]
                if contender.is_weft or not failed:
                    raise
                print(f"\n{contender.name} fails {failed[0]}", file=sys.stderr)
                self.absent |= {(name, contender.name) for name in failed}
                self.check_identity(contender, job, finished)
                measured = self.take_samples(cases_of(contender, rows), finished)
                rows = [row for row in rows if row.name not in measured]

    def run_rows(self, contender: Contender, job: Job, rows: list[Row]) -> None:
        command, environment = contender.launch(job)
        if cases := cases_of(contender, rows):
            probe = self.work / "probe"
            probe.write_bytes(b"")
            command += [str(probe), str(SAMPLES_IN_A_JOB), str(self.sample_seconds), *cases]
        output, seconds = run_to_end(command, environment, self.cores if job.ranks > 2 else set(),
                                     JOB_TIMEOUT + len(cases) * (5 + 20 * self.sample_seconds))
        self.check_identity(contender, job, output)
        self.samples += [Sample(row.name, contender.name, seconds)
                         for row in rows if not row.kernel]
        if self.take_samples(cases, output) != {
                row.name for row in rows
                if row.kernel and (row.name, contender.name) not in self.absent}:
            raise Refusal(f"{contender.name} did not report every row:\n{output}")

    def take_samples(self, cases: Cases, output: str) -> set[str]:
        """Returns the rows that have any."""
        found = []
        for line in output.splitlines():
            if line.startswith("sample "):
                _, case, *figures = line.split()
                found += [Sample(row.name, name, *map(float, figures)) for row, name in cases[case]]
            elif line.startswith("absent "):
                self.absent |= {(row.name, name) for row, name in cases[line.split()[1]]}
        self.samples += found
        return {sample.row for sample in found}

    def check_identity(self, contender: Contender, job: Job, output: str) -> None:
        """A program that gets the wrong library or launcher runs all the same, and says nothing."""
        facts = {key: value for key, _, value in (line.partition(" ")
                                                  for line in output.splitlines())}
        version = self.versions[contender.name] = " ".join(facts.get("library", "").split())
        if ("Weft" in version) != contender.is_weft or facts.get("ranks") != str(job.ranks):
            raise Refusal(f"a job of {job.ranks} ranks for {contender.name} ran as "
                          f"{facts.get('ranks')} ranks of '{version}'")
