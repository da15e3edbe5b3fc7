"""libweft_dss as a whole: against Open MPI's library, at large sizes, and as it is linked."""

import re
import sys

import pytest


@pytest.mark.parametrize("described", [0, 1])
def test_random_buffers_cross_to_open_mpi_and_back(prefix, run, described):
    def peer(library, verb, **options):
        return run(prefix / f"test/dss/peer-{library}", verb, 20261226, described,
                   encoding="latin-1", **options).stdout

    def require_equal(ours, theirs):
        assert len(ours) >= 1000
        for our_line, their_line in zip(ours, theirs, strict=True):
            assert our_line == their_line

    ours, theirs = peer("weft", "write"), peer("opal", "write")
    require_equal(ours.split("\n"), theirs.split("\n"))
    we_read = peer("weft", "read", input=theirs)
    require_equal(we_read.split("\n"), peer("opal", "read", input=ours).split("\n"))
    require_equal(re.findall(r"^= (\w*)$", we_read, re.M), re.findall(r"= (\w*)", theirs))


def test_numbers_do_not_depend_on_the_locale(prefix, run, tmp_path):
    run("localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE")
    german = {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE"}
    assert run("locale", "decimal_point", env=german).stdout == ",\n"

    def write_and_read(env):
        def peer(verb, **options):
            return run(prefix / "test/dss/peer-weft", verb, 1, 0, encoding="latin-1", env=env,
                       **options).stdout
        return peer("read", input=peer("write")).split("\n")

    assert write_and_read(german) == write_and_read({"LC_ALL": "C"})


@pytest.mark.parametrize("shape", ["small", "arrays", "strings", "values"])
def test_time_and_memory_are_linear(prefix, run, shape):
    def measure(items):
        words = run(prefix / "test/dss/workload-weft", shape, 1, items, 1).stdout.split()
        return float(words[0]) + float(words[1]), int(words[2]), int(words[3])

    item_size = measure(160)[1] / 160
    seconds = []
    for wanted in (10e6, 100e6):
        time, size, memory = measure(int(wanted / item_size))
        assert size == pytest.approx(wanted, rel=0.01)
        assert memory < 2 * size + 100e6
        seconds.append(time)
    # Quadratic time would give 100.
    assert seconds[1] / seconds[0] < 50


def test_the_peak_leaves_out_the_memory_of_the_starter(prefix, run):
    starter = "import os, sys; held = b'x' * 200_000_000; os.execv(sys.argv[1], sys.argv[1:])"
    done = run(sys.executable, "-c", starter, prefix / "test/dss/workload-weft", "small", 1, 1, 1)
    assert 0 < int(done.stdout.split()[3]) < 50e6


def test_it_exports_its_header_and_needs_no_mpi(prefix, run):
    library = prefix / "lib/libweft_dss.so.1"
    declared = re.findall(r"\b(weft_dss_\w+)\(", (prefix / "include/weft/dss.h").read_text())
    exported = run("nm", "-D", "--defined-only", "--just-symbols", library).stdout.split()
    assert sorted(exported) == sorted([*declared, "weft_private_dss_types"])
    dynamic = run("readelf", "-d", library).stdout
    assert "soname: [libweft_dss.so.1]" in dynamic
    for needed in re.findall(r"Shared library: \[(.*?)\.so", dynamic):
        assert needed in ("libc", "libm", "libstdc++", "libgcc_s") or needed.startswith("ld-")
