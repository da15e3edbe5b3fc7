"""The stages, in the order in which they run. A docstring is the stage's help."""

import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import layers, tree
from .build import SANITIZING_CC, Build
from .tally import Tally
from .tidy import run_tidy

SANITIZER_SETTINGS = ("UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1",
                      "TSAN_OPTIONS=halt_on_error=1")


class Stages:
    USUAL = ("lint", "build", "unit", "programs", "tidy", "asan", "tsan")
    ALL = (*USUAL, "emulated")
    QUICK = ("lint", "build", "unit", "programs")

    def __init__(self, folder: Path, quick: bool, under: list[Path]) -> None:
        self.tally = Tally()
        self.shipped = Build(folder)
        self.quick = quick
        self.under = under

    def lint(self) -> None:
        """clang-format, flake8, mypy, shellcheck and the layer check"""
        self.tally.run("clang-format", "clang-format", "--dry-run", "--Werror", *tree.c_files())
        python = tree.python_files()
        self.tally.run("flake8", "flake8", *python)
        self.tally.run("mypy", "mypy", "--strict", "--scripts-are-modules",
                       *(file for file in python if file.parts[0] != "test"))
        self.tally.run("shellcheck", "shellcheck", *tree.shell_files())
        violations = layers.violations(tree.TOP)
        for violation in violations:
            print(violation)
        self.tally.record("layers", not violations)

    def build(self) -> None:
        """everything, optimised, with warnings as errors"""
        self.tally.record("build", self.shipped.compile())

    def unit(self) -> None:
        """the unit tests"""
        if self.ready(self.shipped):
            self.unit_tests(self.shipped)

    def programs(self) -> None:
        """the pytest suites: Weft's programs, MPI behaviour and real applications"""
        self.pytest("pytest", [], "--numprocesses=2", "--dist=loadfile",
                    *(["-m", "not slow"] if self.quick else []), *(self.under or [Path("test")]))

    def tidy(self) -> None:
        """clang-tidy"""
        if self.ready(self.shipped):
            run_tidy(self.tally, self.shipped.folder, self.under)

    def asan(self) -> None:
        """the unit and MPI tests under AddressSanitizer and UBSan"""
        build = self.sanitized("asan", "address,undefined", "meson-test-prereq")
        if self.ready(build):
            self.unit_tests(build)
            self.mpi_tests(build)

    def tsan(self) -> None:
        """the MPI thread tests under ThreadSanitizer, in a build with -Dunity=off"""
        # The Fortran layer is here so that Clang compiles it too.
        build = self.sanitized("tsan", "thread", "abi/standard/libweft_fortran.so.1")
        build.unity = False
        if self.ready(build):
            self.mpi_tests(build, "threads")

    def emulated(self) -> None:
        """weft-conform and LAMMPS on verbs, between two emulated hosts; only if it is named"""
        self.pytest("emulated", ["WEFTTEST_LONG=1"], "test/cluster/test_emulated_hosts.py")

    def pytest(self, name: str, settings: list[str], *arguments: str | Path) -> None:
        if not self.ready(self.shipped):
            return
        report = self.shipped.folder / f"{name}.xml"
        self.tally.run_suite(name, report, "env", f"WEFTTEST_BUILD={self.shipped.folder}",
                             *settings, sys.executable, "-m", "pytest", "-q", "--durations=5",
                             f"--junitxml={report}", *arguments)

    def sanitized(self, name: str, sanitizers: str, *targets: str) -> Build:
        folder = self.shipped.folder
        return Build(folder.with_name(f"{folder.name}-{name}"), sanitizers, targets)

    def ready(self, build: Build) -> bool:
        return build.compile() or self.tally.record(f"{build.folder.name} does not build", False)

    def unit_tests(self, build: Build) -> None:
        self.tally.run_suite(build.folder.name, build.folder / "meson-logs/testlog.junit.xml",
                             "env", *SANITIZER_SETTINGS, "meson", "test", "-C", build.folder,
                             "--no-rebuild", "--print-errorlogs",
                             *(["--no-suite=counting"] if build.sanitizers else []),
                             f"--timeout-multiplier={10 if build.sanitizers else 3}")

    def mpi_tests(self, build: Build, *chapters: str) -> None:
        programs = build.folder / "bin"
        mpicc = shlex.join([str(programs / "weftcc"), f"-cc={SANITIZING_CC}",
                            f"-fsanitize={build.sanitizers}", "-g1",
                            "-fsanitize-link-c++-runtime", "-Qunused-arguments",
                            "-Wl,--push-state,--no-as-needed,-lstdc++,--pop-state"])
        # ThreadSanitizer needs more thread-local storage than an audit module leaves.
        audit = f"WEFT_AUDIT={int(build.sanitizers != 'thread')}"

        def run_over(transport: str) -> None:
            report = build.folder / f"conform-{transport}.xml"
            # Weft's promises bound time and memory, which a sanitizer multiplies.
            self.tally.run_suite(f"{build.folder.name} over {transport}", report, "env",
                                 *SANITIZER_SETTINGS, audit, f"WEFT_TRANSPORTS={transport}",
                                 programs / "weft-conform", "--quiet", "--junit", report,
                                 "--mpicc", mpicc, "--timeout=300", "--no-promises", *chapters)

        with ThreadPoolExecutor() as pool:
            list(pool.map(run_over, ("shm", "tcp")))
