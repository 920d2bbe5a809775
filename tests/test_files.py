import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from anfis_fpga import AnfisError
from anfis_fpga.files import staged, write_whole


def test_an_interrupted_run_leaves_earlier_outputs_whole(tmp_path):
    write_whole(tmp_path / "out" / "a", "old")
    with pytest.raises(KeyboardInterrupt), staged(tmp_path / "out") as scratch:
        (scratch / "a").write_text("new")
        raise KeyboardInterrupt
    assert [(p.name, p.read_text()) for p in (tmp_path / "out").iterdir()] == [("a", "old")]


def test_a_failed_first_run_leaves_no_folder(tmp_path):
    with pytest.raises(ValueError), staged(tmp_path / "new" / "out"):
        raise ValueError
    assert not list(tmp_path.iterdir())


def test_other_files_are_left_alone(tmp_path):
    (tmp_path / "mine").write_text("mine")
    with staged(tmp_path) as scratch:
        write_whole(scratch / "logs" / "a", "new")
    assert (tmp_path / "mine").read_text() == "mine"
    assert (tmp_path / "logs" / "a").read_text() == "new"


def write_pair(folder, text):
    with staged(folder) as scratch:
        for name in "ab":
            (scratch / name).write_text(text)


def test_an_interruption_while_files_move_leaves_no_mix(tmp_path, monkeypatch):
    write_pair(tmp_path, "old")

    def interrupted(made, final):
        monkeypatch.undo()
        made.replace(final)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_pair(tmp_path, "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["new", "new"]


def test_a_second_run_waits_until_the_first_has_moved_its_files(tmp_path, monkeypatch):
    def overtaken(made, final):
        monkeypatch.undo()
        made.replace(final)
        with pytest.raises(TimeoutError):
            pool.submit(write_pair, tmp_path, "second").result(timeout=0.2)

    monkeypatch.setattr(Path, "replace", overtaken)
    with ThreadPoolExecutor() as pool:
        write_pair(tmp_path, "first")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["second", "second"]


def test_a_replaced_file_keeps_its_mode(tmp_path):
    (tmp_path / "private").touch(0o600)
    write_whole(tmp_path / "private", "new")
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("free", "error", "blamed"),
    [
        (0, ValueError("a file that a tool cut short"), True),
        (10**6, OSError(28, os.strerror(28)), True),
        (10**6, ValueError(), False),
        (10**10, OSError(28, os.strerror(28)), False),
    ],
)
def test_a_full_disk_is_named(tmp_path, monkeypatch, free, error, blamed):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**11, free=free))
    with pytest.raises(Exception) as raised, staged(tmp_path) as scratch, staged(scratch):
        raise error
    assert (f"disk that holds {tmp_path};" in str(raised.value)) == blamed


def test_a_file_in_place_of_the_folder_is_named(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(AnfisError, match="out is a file"), staged(tmp_path / "out"):
        pass
