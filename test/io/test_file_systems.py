"""Full disks, files that others change, and a mock of Lustre."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def built(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("file_systems")
    for name in "hazards", "striped":
        run("weftcc", HERE / f"{name}.c", "-o", folder / name)
    run("cc", "-shared", "-fPIC", HERE / "mock_lustre.c", "-o", folder / "mock_lustre.so")
    return folder


@pytest.fixture
def local_folder():
    """Is on a file system that Weft maps, whatever the one of the other tests."""
    folder = tempfile.mkdtemp(dir="/dev/shm")
    yield Path(folder)
    shutil.rmtree(folder)


def test_a_full_disk_under_a_mapping_is_an_error(run, built, tmp_path):
    if subprocess.run(["unshare", "--mount", "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("a full disk: this user may not make namespaces")
    script = 'mount -t tmpfs -o size=1m small "$1" && weftrun -n 1 "$2" full "$1/data"'
    done = run("unshare", "--mount", "sh", "-c", script, "sh", tmp_path, built / "hazards")
    assert done.stdout == "ok\n"


def test_another_process_may_truncate_a_mapped_file(run, built, local_folder):
    done = run("weftrun", "-n", 1, built / "hazards", "truncated", local_folder / "data")
    assert done.stdout == "ok\n"


def test_waiting_for_a_slow_file_is_no_deadlock(run, built, tmp_path):
    done = run("weftrun", "-n", 1, built / "hazards", "locked", tmp_path / "data")
    assert (done.stdout, done.stderr) == ("ok\n", "")


def test_finalizing_waits_for_a_forgotten_write(run, built, tmp_path):
    run("weftrun", "-n", 1, built / "hazards", "forgotten", tmp_path / "data")
    assert memoryview((tmp_path / "data").read_bytes()).cast("d")[::3].tolist() == [
        *range(1, 100_001)]


@pytest.fixture
def striped(run, built, tmp_path):
    """Gives the stripe count, the stripe size and the window of a file opened with these hints."""
    def open_with(*settings, mock=built / "mock_lustre.so", **hints):
        done = run("weftrun", "-n", 3, "env", f"LD_PRELOAD={mock}", *settings, built / "striped",
                   "data", *(word for hint in hints.items() for word in hint), cwd=tmp_path)
        assert (tmp_path / "data").read_text() == "abc" * 999
        return done.stdout.split()
    return open_with


@pytest.mark.parametrize("hints, expected", [
    ({}, [1, 1 << 20, 1 << 20]),
    ({"striping_factor": 4, "striping_unit": 4 << 20}, [4, 4 << 20, 4 << 20]),
    ({"striping_factor": -1}, [8, 1 << 20, 1 << 20]),
    ({"striping_unit": 3 << 16}, [1, 3 << 16, 15 << 16]),
    ({"striping_factor": 2, "cb_buffer_size": 5_000_000}, [2, 1 << 20, 4 << 20]),
    ({"striping_factor": 65538, "striping_unit": 1000}, [8, 1 << 20, 1 << 20]),
    ({"striping_factor": "many", "striping_unit": 1 << 32}, [1, 1 << 20, 1 << 20])])
def test_hints_set_the_layout_of_a_new_file_on_lustre(striped, hints, expected):
    assert striped(**hints) == [str(number) for number in expected]


def test_an_old_file_keeps_its_layout(striped):
    first = striped(striping_factor=2, striping_unit=2 << 20)
    assert striped(striping_factor=4) == striped() == first == ["2", "2097152", "2097152"]


def test_a_refused_layout_leaves_the_default(striped):
    assert striped("REFUSE_LAYOUTS=1", striping_factor=4) == ["1", "1048576", "1048576"]


def test_other_file_systems_ignore_the_hints(striped):
    assert striped(mock="", striping_factor=4, striping_unit=4 << 20) == ["-", "-", "1048576"]
