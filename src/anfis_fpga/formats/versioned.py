"""What the JSON files that users keep have in common: a format's name, a version and a layout."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from anfis_fpga.errors import AnfisError, refuse_newer
from anfis_fpga.files import PathLike
from anfis_fpga.formats.text import read_text

Parsed = TypeVar("Parsed")

_KINDS = {str: "text", int: "a whole number", list: "a list", dict: "an object"}


@dataclass(frozen=True)
class JsonFormat:
    noun: str  # the format is named anfis-fpga-<noun>
    version: int
    command: str  # the one that writes such files

    @property
    def heading(self) -> dict[str, Any]:
        return {"format": f"anfis-fpga-{self.noun}", "version": self.version}

    def check(self, document: Any) -> None:
        name = self.heading["format"]
        if not isinstance(document, dict) or document.get("format") != name:
            raise AnfisError(
                f'not a {self.noun} file, as it lacks "format": "{name}"; '
                f"give one that `anfis-fpga {self.command}` wrote"
            )
        refuse_newer(f"this {self.noun} file", field(document, "version", int), self.version)

    def read(self, path: PathLike, parse: Callable[[Any], Parsed]) -> Parsed:
        """What ``parse`` makes of the file's data. Every error names the file."""
        text = read_text(path)
        try:
            document = json.loads(text)
            json.dumps(document, ensure_ascii=False).encode()  # refuses half a surrogate pair
            return parse(document)
        except json.JSONDecodeError as error:
            raise AnfisError(
                f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}); "
                f"give a {self.noun} file that `anfis-fpga {self.command}` wrote"
            ) from error
        except AnfisError as error:
            raise AnfisError(f"{path}: {error}") from error
        except (ValueError, OverflowError, RecursionError) as error:
            raise AnfisError(
                f"{path} is damaged ({error}); restore it or {self.command.split()[-1]} it again"
            ) from error


def field(record: Any, key: str, kind: type, place: str = "") -> Any:
    if not isinstance(record, dict) or type(record.get(key)) is not kind:
        raise AnfisError(f'"{place}{key}" must be present and be {_KINDS[kind]}')
    return record[key]


def json_text(document: Mapping[str, Any]) -> str:
    # JSON has no NaN or infinity, which only a training record can hold.
    plain = json.loads(json.dumps(document, default=_from_numpy), parse_constant=lambda _: None)
    return _layout(plain) + "\n"


def _from_numpy(value: Any) -> Any:
    if not isinstance(value, np.generic | np.ndarray):
        raise AnfisError(f"a model's training record holds plain data only, not {value!r}")
    return value.tolist()


def _layout(value: Any, indent: str = "") -> str:
    """Indented JSON in which a list of numbers stays on one line."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        items = [f"{_layout(key)}: {_layout(item, inner)}" for key, item in value.items()]
        opening, closing = "{}"
    elif isinstance(value, list) and any(isinstance(item, list | dict) for item in value):
        items = [_layout(item, inner) for item in value]
        opening, closing = "[]"
    else:
        return json.dumps(value, ensure_ascii=False)
    return f"{opening}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{closing}"
