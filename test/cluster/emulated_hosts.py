"""The two emulated hosts of two-vms.sh, kept running for one command after another."""

import itertools
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

# QEMU need not emulate atomic instructions and barriers for it.
ONE_CPU = "-smp 1"
TWO_NUMA_NODES = """-smp 2,sockets=2
    -object memory-backend-ram,id=a,size=1G -numa node,memdev=a,cpus=0
    -object memory-backend-ram,id=b,size=1G -numa node,memdev=b,cpus=1"""
# Runs on hosta. It naps in a read, since starting a program is costly there.
SERVER = """export HYDRA_LAUNCHER=ssh HYDRA_LAUNCHER_EXEC=$ON_HOST
    exec 3<> <(:)
    for ((n = 0;; n++)); do
        until [ -e $n.sh ]; do [ ! -e stop ] || exit 0; read -rt 0.3 -u 3; done
        bash -e $n.sh > $n.out 2> $n.err 3<&-
        echo $? > $n.status
    done"""


class EmulatedHosts:
    """Of this machine's files, the hosts can write only those in `folder`."""

    def __init__(self, start, folder, shape):
        self.folder = folder
        self.numbers = itertools.count()
        with open(folder / "console", "w") as console:
            self.process = start(Path(__file__).with_name("two-vms.sh"), "bash", "-c", SERVER,
                                 cwd=folder, env={"SHAPE": shape}, stdout=console, stderr=console)

    def run(self, *command, env=None, status=0, timeout=900):
        """Like the fixture `run`, on hosta. A timeout stops the hosts."""
        number = next(self.numbers)
        script, out, err, ended = (self.folder / f"{number}.{kind}"
                                   for kind in ("sh", "out", "err", "status"))
        words = ["env", *(f"{name}={value}" for name, value in (env or {}).items()), *command]
        script.with_suffix(".new").write_text(shlex.join(map(str, words)))
        script.with_suffix(".new").rename(script)
        deadline = time.monotonic() + timeout
        while not (ended.exists() and ended.read_text().endswith("\n")):
            if self.process.poll() is not None:
                pytest.fail(f"the hosts have stopped:\n{(self.folder / 'console').read_text()}")
            if time.monotonic() > deadline:
                self.stop(patience=0)
                pytest.fail(f"{command} took more than {timeout} s")
            time.sleep(0.1)
        done = subprocess.CompletedProcess(command, int(ended.read_text()), out.read_text(),
                                           err.read_text())
        assert status in (None, done.returncode), (
            f"{command} ended with {done.returncode}\n{done.stdout}\n{done.stderr}")
        return done

    def stop(self, patience=60):
        (self.folder / "stop").touch()
        try:
            self.process.wait(patience)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
