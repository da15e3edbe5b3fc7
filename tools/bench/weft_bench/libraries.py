"""Finds MPI libraries, builds the benchmark for them, and knows how each starts a job."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .rows import ANYWHERE, Job, Refusal, Row

NO_DIRECT_COPY = {
    "weft": {"WEFT_DIRECT_COPY": "never"},
    "mpich": {"UCX_TLS": "posix,sysv,self", "MPIR_CVAR_CH4_CMA_ENABLE": "0"},
    # For Open MPI 4, and for 5.
    "openmpi": {"OMPI_MCA_btl_vader_single_copy_mechanism": "none", "OMPI_MCA_smsc": "^cma"},
}


@dataclass(frozen=True)
class Installation:
    name: str
    mpicc: Path
    mpiexec: Path
    # "mpich", "openmpi" or "weft".
    family: str

    @cached_property
    def is_open_mpi_5(self) -> bool:
        """Or a later release."""
        return re.search(r"\(Open MPI\) ([5-9]|\d\d)", banner_of(self.mpiexec)) is not None

    def has_other_libfabric(self) -> bool:
        folder = self.mpiexec.parent.parent / "lib"
        searched = map(Path, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
        return (folder / "libfabric.so.1").exists() and folder not in searched


@dataclass(frozen=True)
class Contender:
    """A library, and the binary that it runs."""
    name: str
    library: Installation
    program: Path

    @property
    def is_weft(self) -> bool:
        return self.library.family == "weft"

    def can_run(self, row: Row) -> bool:
        """Whether it would use the same way between the ranks as Weft does."""
        job, peer = row.job, self.library
        if self.is_weft or not (job.tcp or job.provider):
            return True
        # An MPICH is built for one network library, which need not be libfabric.
        if job.provider and (peer.family == "mpich" or peer.has_other_libfabric()):
            return False
        # Open MPI 5 keeps a window that it allocates in shared memory, whatever it is told.
        return not (peer.is_open_mpi_5 and "-windows-" in row.name and "-allocated" in row.name
                    and "-messages-" not in row.name)

    def launch(self, job: Job) -> tuple[list[str], dict[str, str]]:
        """The command and its extra environment. All traffic stays on this host."""
        crowded = job.ranks > 2
        options = ["-n", str(job.ranks), "--bind-to", "none" if crowded else "core"]
        if self.is_weft:
            environment = {"WEFT_TRANSPORTS": "tcp" if job.tcp else "shm"}
        elif self.library.family == "mpich":
            options += ["-iface", "lo"]
            environment = {"UCX_TLS": "tcp,self" if job.tcp else "sm,self", "UCX_NET_DEVICES": "lo",
                           "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo",
                           "MPIR_CVAR_NOLOCAL": str(int(job.tcp))}
            if not job.tcp:
                del environment["UCX_NET_DEVICES"]
        else:
            options += ["--allow-run-as-root", *(["--oversubscribe"] if crowded else [])]
            networked = job.tcp or job.provider
            # Open MPI 5's launcher refuses to be kept to loopback where there is another interface.
            environment = {"OMPI_MCA_pml": "ob1",
                           "OMPI_MCA_btl": "self,tcp" if networked else "self,vader",
                           "OMPI_MCA_mpi_yield_when_idle": str(int(crowded)),
                           "OMPI_MCA_btl_tcp_if_include": "lo", "OMPI_MCA_oob_tcp_if_include": "lo"}
            if networked:
                # Its other ways for windows would use this host's memory.
                environment["OMPI_MCA_osc"] = "^sm,ucx"
        if job.threaded:
            environment["BENCH_THREAD_MULTIPLE"] = "1"
        if job.placement != ANYWHERE:
            environment["BENCH_PLACEMENT"] = f"{job.placement.low} {job.placement.high}"
        if not job.direct_copy:
            environment |= NO_DIRECT_COPY[self.library.family]
        if job.provider:
            environment |= {"FI_PROVIDER": job.provider, "FI_TCP_IFACE": "lo"} | (
                {"WEFT_TRANSPORTS": "ofi"} if self.is_weft else
                {"OMPI_MCA_pml": "cm", "OMPI_MCA_mtl": "ofi",
                 "OMPI_MCA_mtl_ofi_provider_include": job.provider})
        return [str(self.library.mpiexec), *options, str(self.program)], environment


def banner_of(mpiexec: Path) -> str:
    return subprocess.run([mpiexec, "--version"], capture_output=True, text=True,
                          errors="replace", stdin=subprocess.DEVNULL).stdout


def family_of(mpiexec: Path) -> str | None:
    banner = banner_of(mpiexec)
    marks = {"Weft": "weft", "HYDRA": "mpich", "Open MPI": "openmpi", "OpenRTE": "openmpi"}
    return next((family for mark, family in marks.items() if mark in banner), None)


def installed_peers() -> list[Installation]:
    """Debian's two, or else the one on the path."""
    peers: list[Installation] = []
    for suffix in (".mpich", ".openmpi", ""):
        mpicc, mpiexec = shutil.which(f"mpicc{suffix}"), shutil.which(f"mpiexec{suffix}")
        if mpicc and mpiexec and (suffix or not peers):
            family = family_of(Path(mpiexec))
            if family and family != "weft":
                peers.append(Installation(family, Path(mpicc).absolute(), Path(mpiexec).absolute(),
                                          family))
    return peers


def named_peer(argument: str) -> Installation:
    name, _, folder = argument.partition("=")
    if not name or not folder:
        raise Refusal(f"--peer {argument} is not NAME=PREFIX")
    programs = Path(folder).expanduser().absolute() / "bin"
    mpicc, mpiexec = programs / "mpicc", programs / "mpiexec"
    for program in (mpicc, mpiexec):
        if not os.access(program, os.X_OK):
            raise Refusal(f"--peer {argument}: there is no program {program}")
    family = family_of(mpiexec)
    if family not in ("mpich", "openmpi"):
        raise Refusal(f"--peer {argument}: {mpiexec} is neither MPICH's nor Open MPI's launcher")
    return Installation(name, mpicc, mpiexec, family)


def build(library: Installation, sources: Path, program: Path) -> Path:
    # Every library gets the same compiler; conda's wrappers would ask for one of their own.
    environment = os.environ | {"MPICH_CC": "cc", "OMPI_CC": "cc", "WEFT_CC": "cc",
                                "WEFT_ABI": "standard"}
    command: list[str | Path] = [library.mpicc, "-O3", "-pthread", "-o", program,
                                 *sorted(sources.glob("*.c")),
                                 "-Xlinker", f"-rpath={library.mpicc.parent.parent / 'lib'}"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True,
                          errors="replace")
    if done.returncode != 0:
        raise Refusal(f"{library.mpicc} cannot build the benchmark:\n{done.stderr}")
    return program


def contenders(prefix: Path, peers: list[Installation], standard: bool, sources: Path,
               work: Path) -> list[Contender]:
    """The peers, then Weft on the binary of the first peer of each family."""
    weft = Installation("weft", prefix / "bin/weftcc", prefix / "bin/weftrun", "weft")
    found = [Contender(peer.name, peer, build(peer, sources, work / f"bench-{number}"))
             for number, peer in enumerate(peers)]
    programs: dict[str, Path] = {}
    for peer in found:
        programs.setdefault(peer.library.family, peer.program)
    if standard or not peers:
        programs["standard"] = build(weft, sources, work / "bench-standard")
    found += [Contender(f"weft/{abi}", weft, program) for abi, program in programs.items()]
    names = [contender.name for contender in found]
    for name in names:
        if names.count(name) > 1:
            raise Refusal(f"two libraries are called {name}; give --peer another name")
    return found
