"""A rule base as a torch module, to train its terms."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from anfis_fpga.errors import AnfisError, nearest_hint
from anfis_fpga.model.fuzzy.inference import Inference, parameters
from anfis_fpga.model.rules import RuleBase


class FuzzySystem(torch.nn.Module):
    """``values`` holds every term's parameters in a row; `slot` finds one term's.

    Train ``values`` itself. Or, to freeze, tie or order parameters, compute such a row from your
    own and pass it to `forward` and `to_rule_base`.
    """

    def __init__(self, base: RuleBase, dtype: torch.dtype = torch.float64) -> None:
        super().__init__()
        self.base = base
        values, self._slots = parameters(base)
        self.values = torch.nn.Parameter(torch.tensor(values, dtype=dtype))
        self._inference = Inference(_Torch(), base, base.rules, self._slots)

    def slot(self, variable: str, term: str) -> slice:
        """Where a term's parameters lie in ``values``."""
        slots = {
            f"{v.name} is {t.name}": slice(slot.start, slot.stop)
            for v, row in zip(self.base.variables, self._slots, strict=True)
            for t, slot in zip(v.terms, row, strict=True)
        }
        if (key := f"{variable} is {term}") not in slots:
            raise AnfisError(f"there is no term {key!r}; {nearest_hint(key, slots)}")
        return slots[key]

    def forward(self, x: Tensor, values: Tensor | None = None, default: float = math.nan) -> Tensor:
        """(rows, inputs) to (rows, outputs). Inputs clamp. No rule firing gives ``default``."""
        values = self.values if values is None else values
        return self._inference.outputs(x.to(values.dtype), values, default)

    def strengths(self, x: Tensor, values: Tensor | None = None) -> Tensor:
        """(rows, rules): how strongly each rule fires."""
        values = self.values if values is None else values
        return self._inference.strengths(x.to(values.dtype), values)

    def to_rule_base(self, values: Tensor | None = None) -> RuleBase:
        """The rule base with the parameters as they are now, ready for `anfis_fpga.compile`."""
        flat = (self.values if values is None else values).tolist()
        variables = [
            replace(
                variable,
                terms=tuple(
                    replace(term, params=tuple(flat[slot.start : slot.stop]))
                    for term, slot in zip(variable.terms, slots, strict=True)
                ),
            )
            for variable, slots in zip(self.base.variables, self._slots, strict=True)
        ]
        count = len(self.base.inputs)
        return replace(self.base, inputs=tuple(variables[:count]), outputs=tuple(variables[count:]))


class _Torch:
    """Stands for the library, since a module could not be copied or pickled with the system."""

    def __getattr__(self, name: str) -> object:
        return getattr(torch, name)
