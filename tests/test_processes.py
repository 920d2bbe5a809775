import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from anfis_fpga import AnfisError, processes

# Like a compiler's driver: a child does the work, with a temporary file.
TOOL = ["sh", "-c", "sleep 60 & echo $! $(mktemp); wait"]


def assert_gone(line):
    pid, temporary = line.split(maxsplit=1)
    assert not Path(temporary).exists()
    assert_dead(pid)


def assert_dead(pid):
    for _ in range(500):
        try:
            if ") Z" in Path(f"/proc/{pid}/stat").read_text():
                return
        except OSError:
            return
        time.sleep(0.01)
    pytest.fail("the tool's child lives on")


def test_an_interruption_stops_the_tools_children(tmp_path):
    def interrupt(line):
        raise KeyboardInterrupt(line)

    with pytest.raises(KeyboardInterrupt) as raised:
        processes.run(TOOL, tmp_path, on_line=interrupt)
    assert_gone(str(raised.value))


def test_a_run_that_is_killed_takes_the_tools_children_along(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    code = f"from anfis_fpga.processes import run; run({TOOL}, '.', on_line=print)"
    with subprocess.Popen([sys.executable, "-uc", code], stdout=subprocess.PIPE) as host:
        pid = int(host.stdout.readline().split()[0])
        host.kill()
    assert_dead(pid)


@pytest.mark.parametrize("tool", [["sleep", "60"], ["true"]], ids=["hangs", "does not notice"])
def test_a_full_disk_ends_a_tool_that(tmp_path, monkeypatch, tool):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**9, free=0))
    with pytest.raises(AnfisError, match="No space left"):
        processes.run(tool, tmp_path, writes_to=tmp_path)


def test_leaving_a_block_stops_the_tools_of_its_jobs_and_of_theirs(tmp_path):
    lines = []

    def outer():
        with processes.meanwhile(lambda: processes.run(TOOL, tmp_path, on_line=lines.append)) as j:
            return j[0].result()

    with pytest.raises(ValueError), processes.meanwhile(outer) as (job,):
        while not (lines or job.done()):
            time.sleep(0.01)
        raise ValueError
    assert isinstance(job.exception(), KeyboardInterrupt)
    assert_gone(lines[0])
