"""The module file, and what the packages say about the build."""

import re

# Debian's packages that the build needs, but of which no code is in Weft's files.
OPENED_LATER = {"libfabric-dev", "libhwloc-dev", "libpmix-dev"}


def test_the_module_file_of_a_moved_prefix(run, prefix, source, tmp_path):
    run("meson", "install", "-C", prefix, "--no-rebuild", "--destdir", tmp_path / "staged")
    [launcher] = (tmp_path / "staged").rglob("weftrun")
    moved = launcher.parent.parent.rename(tmp_path / "moved")
    said = run("env", "-i", "PATH=/usr/bin", "bash", "-ec", f"""
        . /usr/share/modules/init/bash
        module use {moved}/share/modulefiles
        module load weft
        cc -I$MPI_HOME/include {source}/docs/examples/ring.c -L$MPI_HOME/lib -lmpi
        ./a.out
        command -v mpiexec
        man -w weftrun
        pkg-config --variable=libdir weft mpi-c
        module unload weft
        command -v mpiexec""", cwd=tmp_path).stdout.splitlines()
    assert "1 ranks on Weft" in said[0] and said[-1] == "/usr/bin/mpiexec"
    assert [line.count(str(moved)) for line in said[1:-1]] == [1, 1, 2]


def test_each_library_that_is_compiled_in_has_its_notice(source):
    needed = set(re.findall(r"(?m)^build +(\S+-dev) ", (source / "tools/packages.txt").read_text()))
    notices = (source / "debian/copyright").read_text()
    assert set(re.findall(r"Debian's (\S+-dev)", notices)) == needed - OPENED_LATER
    for name in re.findall(r"(?m)^Licence: (\S+)", notices):
        assert f"\n{name}\n{'-' * len(name)}\n" in notices


def test_the_packages_have_wefts_version(run, source):
    version = run("weft-info", "--version").stdout.split()[1]
    assert f"\n  version: {version}\n" in (source / "packaging/conda/recipe.yaml").read_text()
    assert (source / "debian/changelog").read_text().startswith(f"weft ({version})")
