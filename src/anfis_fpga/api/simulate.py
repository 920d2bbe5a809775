"""Running a user's own testbench with the Verilator that `verify` uses."""

from collections.abc import Callable
from pathlib import Path

from anfis_fpga import processes
from anfis_fpga.errors import AnfisError
from anfis_fpga.files import PathLike
from anfis_fpga.sim.build import Rtl, build


def simulate(
    *files: PathLike, top: str | None = None, on_line: Callable[[str], None] = print
) -> None:
    """Build Verilog files and run them in the current folder; raise `AnfisError` if that fails.

    ``top`` is by default the first file's name. A ``.cpp`` file is a harness that includes
    ``Vtop.h`` and has ``main``. Other files are there to be included, by name alone.
    """
    paths: dict[str, Path] = {}
    for path in map(Path, files):
        if not (earlier := paths.setdefault(path.name, path)).samefile(path):
            raise AnfisError(
                f"{earlier} and {path} have the same name; generate each core with its own --top"
            )
    sources = [path for path in paths.values() if path.suffix in (".v", ".sv")]
    if not sources:
        raise AnfisError("give at least one .v or .sv file, the testbench first")
    has_harness = any(path.suffix == ".cpp" for path in paths.values())
    # Left alone, Verilator takes the first of two modules of one name.
    options = ["-Werror-MODDUP", *([] if has_harness else ["--main"])]
    rtl = Rtl(top or sources[0].stem, paths, options=options)
    status, _ = processes.run([build(rtl)], Path(), on_line=on_line, last_lines=0)
    if status:
        raise AnfisError(f"the simulation of {rtl.top} failed")
