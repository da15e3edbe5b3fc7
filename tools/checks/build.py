"""Build folders: one as shipped, and one for each sanitizer."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .tree import TOP

# What an MPI program of the standard ABI needs. The other two ABIs would only repeat its tests.
ONE_ABI = ("bin/weftcc", "bin/weftrun", "include/mpi.h", "lib/libmpi_abi.so.1",
           "lib/weft/libweft_audit.so")
# Clang instruments this code in a fraction of GCC's time.
SANITIZING_CC = "clang-19"
SANITIZING_CXX = "clang++-19"


@dataclass
class Build:
    folder: Path
    sanitizers: str = ""
    # Ninja's targets besides ONE_ABI.
    extra: tuple[str, ...] = ("all",)
    # Without it, each source file shows that it includes what it needs.
    unity: bool = True
    compiled: bool | None = None

    def configure(self) -> bool:
        if (self.folder / "build.ninja").exists():
            return True
        options, compilers = ["-Dwerror=true"], {}
        if self.sanitizers:
            # Line tables are enough for a report, and cost a fraction of full debug information.
            # The libraries find the sanitizer's run time in the program.
            options = [f"-Db_sanitize={self.sanitizers}", "-Doptimization=0", "-Dcpp_args=-g1",
                       "-Dc_args=-g1", "-Db_lundef=false"]
            compilers = {"CC": SANITIZING_CC, "CXX": SANITIZING_CXX}
        if not self.unity:
            options.append("-Dunity=off")
        return subprocess.run(["meson", "setup", self.folder, TOP, "-Dtests=enabled", *options],
                              env=os.environ | compilers).returncode == 0

    def targets(self) -> list[str | Path]:
        # The staged prefix is links to the files that Ninja builds.
        top = self.folder.resolve()
        return [*self.extra, *((top / path).resolve().relative_to(top) for path in ONE_ABI)]

    def compile(self) -> bool:
        """Builds at most once, however many stages ask."""
        if self.compiled is None:
            self.compiled = self.configure() and subprocess.run(
                ["ninja", "--quiet", "-k", "0", "-C", self.folder, *self.targets()]).returncode == 0
        return self.compiled
