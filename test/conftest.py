"""Fixtures for the tests of Weft's programs."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parent.parent
# What a user's own session might have set, and would change the outcome of a test.
FOREIGN = ("WEFT_", "WEFTRUN_", "PMI_", "PMIX_", "SLURM_", "OMPI_", "MPICH_", "LD_", "FI_", "PSM2_",
           "PRTE_", "PBS_", "LSB_", "PE_HOSTFILE")


@pytest.fixture(scope="session")
def source():
    """The top of the source tree."""
    return SOURCE


@pytest.fixture(scope="session")
def prefix():
    """The build tree, which is laid out like an installed prefix."""
    return (SOURCE / os.environ.get("WEFTTEST_BUILD", "build")).resolve()


@pytest.fixture(scope="session")
def start(prefix):
    """Starts a command in a session of its own, with Weft's programs first on the path.

    `env` adds to the environment. Output is captured as text; other options are Popen's.
    """
    def start_command(*command, env=None, **options):
        clean = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)}
        clean["PATH"] = f"{prefix / 'bin'}:{clean['PATH']}"
        defaults = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                        text=True, start_new_session=True)
        return subprocess.Popen([str(word) for word in command], env=clean | (env or {}),
                                **defaults | options)
    return start_command


@pytest.fixture(scope="session")
def run(start):
    """Runs a command to its end, as `run("weftrun", "-n", 2, program)`; returns a CompletedProcess.

    The test fails on a timeout, or if the exit status is not `status` (None accepts any).
    """
    def run_command(*command, status=0, timeout=120, input=None, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        with start(*command, **options) as process:
            try:
                out, err = process.communicate(input, timeout)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                pytest.fail(f"{process.args} took more than {timeout} s")
        assert status in (None, process.returncode), (
            f"{process.args} ended with {process.returncode}\n{out}\n{err}")
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)
    return run_command


@pytest.fixture
def on_weft(run, tmp_path):
    """Runs a command in the test's folder. `abis` has the ABI that each rank must report.

    A program that falls back to its vendor's MPI says nothing, so this proves that each rank
    started Weft, from what WEFT_VERBOSE makes the ranks say.
    """
    def run_on_weft(*command, abis, transport="shm", env=None, **options):
        done = run(*command, cwd=tmp_path, timeout=600, env={
            "WEFT_VERBOSE": "1", "WEFT_TRANSPORTS": transport, "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1", **(env or {})}, **options)
        started = re.findall(r"weft(?:\[(\d+)\])?: Weft \S+, ([\w ]+) ABI", done.stderr)
        reported = {int(rank or 0): abi.replace(" ", "").lower() for rank, abi in started}
        assert reported == dict(enumerate(abis)), done.stderr
        # The gateway leads to other jobs, such as those that the program spawns.
        used = set(re.findall(r"reaches rank \d+ over (\w+)", done.stderr)) - {"gateway"}
        assert used == ({transport} if len(abis) > 1 else set()), done.stderr
        return done
    return run_on_weft


@pytest.fixture(scope="session")
def actor(run, tmp_path_factory):
    """An MPI program that does what its arguments say; programs/actor.c lists the steps."""
    program = tmp_path_factory.mktemp("actor") / "actor"
    run("weftcc", SOURCE / "test/programs/actor.c", "-o", program)
    return program


@pytest.fixture(scope="session")
def heat(run, tmp_path_factory):
    """The docs' solver that outlives its ranks, with failures/killer.c linked in."""
    program = tmp_path_factory.mktemp("heat") / "heat"
    run("weftcc", "-O2", "-Wall", "-Werror", SOURCE / "docs/examples/heat.c",
        SOURCE / "test/failures/killer.c", "-o", program)
    return program


@pytest.fixture(scope="session")
def mortal(run, tmp_path_factory):
    """A job whose rank 1 dies in the way that its argument names."""
    program = tmp_path_factory.mktemp("mortal") / "mortal"
    run("weftcc", "-g", SOURCE / "test/failures/mortal.c", "-o", program)
    return program


@pytest.fixture(scope="session")
def records(prefix):
    """A program that exchanges records through the launcher, and prints its placement as JSON."""
    return prefix / "test/programs/records"


@pytest.fixture(scope="session")
def disguise(run, tmp_path_factory):
    """Gives the environment in which libfabric offers the providers that ofi/disguise.c is told."""
    folder = tmp_path_factory.mktemp("disguise")
    real = run("pkg-config", "--variable=libdir", "libfabric").stdout.strip() + "/libfabric.so.1"
    run("cc", "-shared", "-fPIC", f'-DREAL_LIBRARY="{real}"', SOURCE / "test/ofi/disguise.c",
        SOURCE / "test/ofi/habits.c", SOURCE / "test/ofi/registration.c",
        "-o", folder / "libfabric.so.1")
    return lambda providers: {"LD_LIBRARY_PATH": str(folder), "DISGUISE": providers}


@pytest.fixture(scope="session")
def providers(run, disguise, tmp_path_factory):
    """For each libfabric provider that is tested, the environment that makes a job use only it."""
    preload = tmp_path_factory.mktemp("psm2") / "psm2-no-adapter.so"
    run("cc", "-shared", "-fPIC", SOURCE / "test/cluster/psm2-no-adapter.c", "-o", preload)
    chosen = {
        "rxm": {"FI_PROVIDER": "tcp;ofi_rxm"},
        "sockets": {"FI_PROVIDER": "sockets"},
        "psm2": {"FI_PROVIDER": "psm2", "PSM2_DEVICES": "self,shm", "LD_PRELOAD": str(preload)},
        # 48-bit tags, messages of at most 32 KiB, and queues of 16.
        "narrow": disguise("tcp;ofi_rxm:48:32768:16"),
    }
    return {name: env | {"WEFT_TRANSPORTS": "ofi"} for name, env in chosen.items()}
