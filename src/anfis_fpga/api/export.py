"""A model for other tools: a ``.fis`` file or a C header."""

from pathlib import Path

from anfis_fpga.api.sources import as_model, as_system, is_path
from anfis_fpga.errors import AnfisError
from anfis_fpga.files import PathLike, write_whole
from anfis_fpga.formats.fis_writer import fis_text
from anfis_fpga.model import Model, quantise
from anfis_fpga.model.fuzzy.of_model import rules_of
from anfis_fpga.model.rules import RuleBase


def export(source: Model | RuleBase | PathLike, path: PathLike, *, name: str | None = None) -> None:
    """Write ``path``, whose suffix chooses the format.

    A ``.fis`` holds a model's floating-point form, or a rule base. A ``.h`` is C99 that equals a
    model's hardware bit for bit. ``name`` is the system's name, or the start of the C names.
    """
    path = Path(path)
    if path.suffix.lower() not in (".fis", ".h"):
        raise AnfisError(f"cannot tell the format of {path}; end its name in .fis or .h")
    if is_path(source) and path.exists() and path.samefile(str(source)):
        raise AnfisError(f"{path} is the source; choose another name")
    if path.suffix.lower() == ".h":
        from anfis_fpga.hdl.c_header import c_header  # Amaranth is slow to load

        text = c_header(quantise(as_model(source)), name)
    else:
        system = as_system(source)
        text = fis_text(
            rules_of(system) if isinstance(system, Model) else system, name or path.stem
        )
    write_whole(path, text)
