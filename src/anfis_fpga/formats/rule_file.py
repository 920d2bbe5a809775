"""Opening a rule base's file."""

from pathlib import Path

from anfis_fpga.errors import AnfisError
from anfis_fpga.files import PathLike
from anfis_fpga.formats.fis import parse_fis
from anfis_fpga.formats.rule_toml import parse_toml
from anfis_fpga.formats.text import read_text
from anfis_fpga.model.rules import RuleBase

PARSERS = {".fis": parse_fis, ".toml": parse_toml}
_MESSAGE_END = 400  # characters


def read_rules(path: PathLike) -> RuleBase:
    """The rule base in a ``.fis`` file or, in words, in a ``.toml`` file."""
    try:
        return PARSERS.get(Path(path).suffix.lower(), parse_toml)(read_text(path), str(path))
    except AnfisError as error:
        # Messages quote the file's own text, which may be of any length.
        if len(message := str(error)) <= 2 * _MESSAGE_END:
            raise
        raise AnfisError(f"{message[:_MESSAGE_END]} ... {message[-_MESSAGE_END:]}") from None
