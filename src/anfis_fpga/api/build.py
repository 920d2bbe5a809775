"""From a design folder to a bitstream."""

from pathlib import Path

from anfis_fpga import limits
from anfis_fpga.boards.catalog import find_board
from anfis_fpga.boards.core import build_design
from anfis_fpga.boards.manifest import Build
from anfis_fpga.errors import AnfisError
from anfis_fpga.files import PathLike, staged, write_whole
from anfis_fpga.formats.design import PAGE_FILE, read_design, read_report
from anfis_fpga.formats.text import read_text


def build(directory: PathLike, board: str, *, seed: int = limits.DEFAULT_SEED) -> Build:
    """Make a bitstream of the Verilog in ``directory``, with the core behind the serial link."""
    target, design = find_board(board), read_design(directory)
    page = Path(directory) / PAGE_FILE
    with staged(directory) as scratch:
        result = build_design(design, target, scratch, seed=seed)
        if read_report(directory) | {"build": None} != design.report | {"build": None}:
            raise AnfisError(f"{directory} got another design during the build; run `build` again")
        if "verification" in design.report and page.is_file():  # `verilog` writes no page
            from anfis_fpga.report.core_report import with_build

            write_whole(scratch / PAGE_FILE, with_build(read_text(page), read_report(scratch)))
    return result
