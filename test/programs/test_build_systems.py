"""CMake, Meson, Autoconf and pkg-config find Weft, although MPICH and Open MPI are installed."""

import shlex

import pytest

pytestmark = pytest.mark.slow

SOURCES = {
    "c": ("in_c.c", """#include <mpi.h>
        #include <stdio.h>
        int main(void) {
          char version[MPI_MAX_LIBRARY_VERSION_STRING];
          int length;
          MPI_Init(NULL, NULL);
          MPI_Get_library_version(version, &length);
          puts(version);
          return MPI_Finalize();
        }"""),
    "cpp": ("in_cpp.cpp", """#include <mpi.h>
        #include <cstdio>
        int main() {
          char version[MPI_MAX_LIBRARY_VERSION_STRING];
          int length;
          MPI_Init(nullptr, nullptr);
          MPI_Get_library_version(version, &length);
          std::puts(version);
          return MPI_Finalize();
        }"""),
    "fortran": ("in_fortran.f90", """use mpi_f08
        character(MPI_MAX_LIBRARY_VERSION_STRING) :: version
        call MPI_Init()
        call MPI_Get_library_version(version, length)
        print '(a)', version(:length)
        call MPI_Finalize()
        end"""),
}


@pytest.fixture
def project(tmp_path):
    for name, contents in SOURCES.values():
        (tmp_path / name).write_text(contents + "\n")
    return tmp_path


def check_programs(run, folder):
    """With no environment nothing redirects them, so they were linked to Weft."""
    for language in SOURCES:
        assert run("env", "-i", folder / language).stdout.startswith("Weft")


@pytest.mark.parametrize("by", ["MPI_HOME", "PATH"])
def test_cmake(run, prefix, project, by):
    (project / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.20)
        project(small C CXX Fortran)
        find_package(MPI REQUIRED)
        message("launcher ${MPIEXEC_EXECUTABLE} modules ${MPI_Fortran_HAVE_F08_MODULE}")
        """ + "".join(f"add_executable({language} {name})\n"
                      f"target_link_libraries({language} MPI::MPI_{target})\n"
                      for (language, (name, _)), target
                      in zip(SOURCES.items(), ("C", "CXX", "Fortran"))))
    options = [f"-DMPI_HOME={prefix}"] if by == "MPI_HOME" else []
    said = run("cmake", "-G", "Ninja", "-B", "out", *options, cwd=project,
               env={"PATH": "/usr/bin"} if options else {}).stderr
    assert f"launcher {prefix}/bin/mpiexec modules TRUE" in said
    run("ninja", "-C", project / "out")
    check_programs(run, project / "out")


@pytest.mark.parametrize("by", ["pkg-config", "wrappers"])
def test_meson(run, prefix, project, by):
    method = "auto" if by == "pkg-config" else "config-tool"
    (project / "meson.build").write_text(
        "project('small', 'c', 'cpp', 'fortran')\n" + "".join(
            f"executable('{language}', '{name}', dependencies: "
            f"dependency('mpi', language: '{language}', method: '{method}'))\n"
            for language, (name, _) in SOURCES.items()))
    run("meson", "setup", "out", cwd=project,
        env={"PKG_CONFIG_PATH": f"{prefix}/lib/weft/pkgconfig"} if by == "pkg-config" else {})
    run("ninja", "-C", project / "out")
    check_programs(run, project / "out")


def test_autoconf(run, project):
    (project / "configure.ac").write_text("""AC_INIT([small], [1])
        AX_PROG_CC_MPI
        AX_PROG_CXX_MPI
        AX_PROG_FC_MPI
        AC_CONFIG_FILES([Makefile])
        AC_OUTPUT
        """.replace("  ", ""))
    (project / "Makefile.in").write_text("all:\n" + "".join(
        f"\t@{compiler}@ {name} -o {language} @LIBS@\n"
        for (language, (name, _)), compiler in zip(SOURCES.items(), ("CC", "CXX", "FC"))))
    run("sh", "-c", "aclocal && autoconf && ./configure && make", cwd=project)
    check_programs(run, project)


@pytest.mark.parametrize("folder, names", [("lib", "weft weft-cxx weft-fort"),
                                           ("lib/weft", "mpi-c mpi-cxx mpi-fort")])
def test_pkg_config(run, prefix, project, folder, names):
    for (language, (file, _)), name, compiler in zip(SOURCES.items(), names.split(),
                                                     ("cc", "c++", "gfortran")):
        flags = run("pkg-config", "--cflags", "--libs", name,
                    env={"PKG_CONFIG_PATH": f"{prefix}/{folder}/pkgconfig"}).stdout
        run(compiler, file, "-o", language, *shlex.split(flags), cwd=project)
    check_programs(run, project)
