"""The chapter of files on real NFS, with even ranks on one client and odd ranks on another.

WEFTTEST_LONG=1 runs the whole chapter.
"""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
SELECTION = ["file_is_created_after_a_vain_look", "file_names_are_current", "file_size_is_current",
             "file_neighbouring_bytes", "file_atomic_mode_needs_no_sync", "file_modes",
             "file_open_fails_everywhere", "file_shared_pointer_needs_no_other_rank",
             "file_external32"]
CASES = ["io"] if os.environ.get("WEFTTEST_LONG") == "1" else SELECTION
# Version 4.1 cannot reserve space.
ON_OLDER_NFS = ["file_preallocation_keeps_data"]


@pytest.mark.slow
def test_the_chapter_of_files_on_nfs(cluster, run, prefix, tmp_path):
    # `cluster` is here for its check of privilege; the emulated hosts have a network namespace too.
    conform = [sys.executable, HERE / "conform_elsewhere.py", prefix]
    run(*conform, "build", tmp_path, *CASES, *ON_OLDER_NFS, timeout=600)
    wanted = {"/srv/nfs/a": CASES, "/srv/nfs41/b": ON_OLDER_NFS}
    mpiexec = "mpiexec.mpich -launcher ssh -hosts hosta,hostb"
    script = "export HYDRA_LAUNCHER_EXEC=$ON_HOST; " + " && ".join(
        shlex.join(map(str, [*conform, "run", tmp_path, jobs, mpiexec, *cases]))
        for jobs, cases in wanted.items())
    with open(tmp_path / "verdicts", "w") as log:
        run(HERE / "two-vms.sh", "sh", "-c", script, cwd=tmp_path, stdout=log,
            timeout=900 if CASES is SELECTION else 3600)
    verdicts = (tmp_path / "verdicts").read_text()
    print(verdicts)
    expected = {("passed", jobs, line.split("\t")[0]) for jobs, cases in wanted.items()
                for line in run("weft-conform", "--list", *cases).stdout.splitlines()}
    assert set(re.findall(r"^(\w+) (/srv/\S+) (io/\w+) ", verdicts, re.M)) == expected
