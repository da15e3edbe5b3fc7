"""weft-info PROGRAM, and the manual pages."""

import pytest

CALLER = "int MPI_Init(), EXTRA(); int main(void) { return MPI_Init(0, 0) + EXTRA(); }"


def build(run, folder, *command, source=CALLER, extra="MPI_Finalize", output="it $(here)"):
    (folder / "source.c").write_text(source)
    run(command[0], f"-DEXTRA={extra}", "source.c", "-o", output, *command[1:], cwd=folder)
    return folder / output


@pytest.mark.parametrize("wrapper, need", [
    ("weftcc", "standard ABI (libmpi_abi.so.1)"), ("mpicc.mpich", "mpich ABI (libmpich.so.12)"),
    ("mpicc.openmpi", "openmpi ABI (libmpi.so.40)")])
def test_the_abi_is_named(run, tmp_path, wrapper, need):
    said = run("weft-info", build(run, tmp_path, wrapper)).stdout
    assert said.endswith(f"needs the {need}: Weft can run it\n")


def test_a_program_on_the_path_whose_libraries_need_mpi(run):
    assert "openmpi ABI" in run("weft-info", "gmx_mpi").stdout


def test_what_weft_cannot_run(run, tmp_path):
    def refusal(program):
        return run("weft-info", program, status=1).stdout

    private = build(run, tmp_path, "mpicc.openmpi", extra="ompi_mpi_finalize")
    assert "but also ompi_mpi_finalize, which Weft lacks: Weft cannot" in refusal(private)

    old_mpi = "int MPI_Init() { return 0; } int MPI_Finalize() { return 0; }"
    build(run, tmp_path, "cc", "-shared", "-Wl,-soname,libmpi.so.20", source=old_mpi, output="old")
    assert "needs libmpi.so.20, which cannot be found" in refusal(
        build(run, tmp_path, "cc", "./old"))

    both = build(run, tmp_path, "mpicc.openmpi", "-Wl,--no-as-needed", "-lmpich")
    assert "at once" in refusal(both)

    static = build(run, tmp_path, "cc", "-s", "-l:libmpich.a", "-lm", "-lhwloc", "-lucp", "-lucs")
    assert "has its MPI linked statically: Weft cannot run it" in refusal(static)

    assert "is linked to no MPI library" in refusal("true")
    assert "is no binary" in refusal("ldd")
    assert "nowhere" in run("weft-info", "nowhere", status=127).stderr


def test_a_library_that_escapes_the_redirection(run, tmp_path):
    build(run, tmp_path, "cc", "-shared", "-Wl,-soname,libmpi.so.12", output="libmpi.so.12",
          source="int MPI_Init() { return 0; } int MPI_Finalize() { return 0; }")
    program = build(run, tmp_path, "cc", "libmpi.so.12",
                    f"-Wl,-rpath,{tmp_path},--disable-new-dtags")
    assert "Weft can run it" in run("weft-info", program).stdout
    said = run("weft-info", program, env={"WEFT_AUDIT": "0"}, status=1).stdout
    assert f"needs {tmp_path}/libmpi.so.12, which Weft does not replace" in said


def test_each_program_has_a_manual_page(run, prefix):
    programs = sorted(path.name for path in (prefix / "bin").glob("weft*"))
    assert len(programs) == 10
    for program in programs:
        page = run("man", "--warnings", program, env={"MANPATH": f"{prefix}/share/man"})
        assert f"{program} - " in page.stdout and "--" in page.stdout and not page.stderr
