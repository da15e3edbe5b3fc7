"""The commands that the README and the page on moving give a new user."""

import json
import re

import pytest

RING = "The tokens add up to 6, with 4 ranks on Weft"


def shell_lines(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)
    return [line for block in blocks for line in block.splitlines()]


@pytest.fixture
def typed(on_weft, source, tmp_path):
    """Runs the one line of a page that names an example, as from the top of the tree."""
    (tmp_path / "docs").symlink_to(source / "docs")

    def run_line(page, example, abi):
        [line] = [line for line in shell_lines(source / page) if f"docs/examples/{example}" in line]
        return on_weft("sh", "-c", line, abis=[abi] * 4).stdout
    return run_line


def test_ring(typed):
    assert RING in typed("README.md", "ring.c", "standard")


def test_lammps(typed):
    assert "on 4 procs for 100 steps with 2048 atoms" in typed("README.md", "in.melt", "openmpi")


def test_mpi4py(typed):
    assert RING in typed("docs/moving.md", "ring.py", "openmpi")


def test_uneven(on_weft, source, tmp_path):
    (tmp_path / "docs").symlink_to(source / "docs")
    script = "\n".join(shell_lines(source / "docs/profiling.md"))
    report = on_weft("sh", "-ec", script, abis=["standard"] * 4).stderr
    assert re.search(r"wait for rank 3 in MPI_Allreduce at \S*uneven.c:27", report), report
    assert (tmp_path / "uneven.png").read_bytes().startswith(b"\x89PNG")


def test_every_example_is_run(source):
    # test/failures runs heat.c, and test/mistakes halo.c.
    assert {path.name for path in (source / "docs/examples").iterdir()} == {
        "ring.c", "in.melt", "ring.py", "uneven.c", "heat.c", "halo.c"}


def test_the_readme_installs_what_the_demo_has_built(source, prefix):
    folder = re.search(r"^build=\$PWD/(\S+)", (source / "tools/demo").read_text(), re.M)[1]
    [line] = [line for line in shell_lines(source / "README.md") if "meson install" in line]
    assert line.startswith(f"meson configure {folder} --prefix ") and line.endswith(f"-C {folder}")
    # So a new prefix compiles nothing again.
    options = json.loads((prefix / "meson-info/intro-buildoptions.json").read_text())
    [chosen] = [option["value"] for option in options if option["name"] == "prefix"]
    assert chosen not in (prefix / "compile_commands.json").read_text()


@pytest.mark.parametrize("vendor, options", [("mpich", ""),
                                             ("openmpi", "--allow-run-as-root --oversubscribe")])
def test_a_script_with_a_fixed_path_to_mpiexec(run, on_weft, source, tmp_path, vendor, options):
    run(f"mpicc.{vendor}", source / "docs/examples/ring.c", "-o", tmp_path / "app")
    script = f"/usr/bin/mpiexec.{vendor} {options} -n 4 ./app"
    assert RING in on_weft("weft-exec", "sh", "-c", script, abis=[vendor] * 4).stdout


def test_a_link_to_weftrun(run, prefix, source, tmp_path):
    run("mpicc.mpich", source / "docs/examples/ring.c", "-o", tmp_path / "app")
    (tmp_path / "mpiexec").symlink_to(prefix / "bin/weftrun")
    assert RING in run(tmp_path / "mpiexec", "-n", 4, tmp_path / "app").stdout
