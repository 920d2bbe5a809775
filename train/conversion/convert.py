"""From a rule base to the smallest PWM-ANFIS whose fixed-point form keeps within a tolerance."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from anfis_fpga import limits
from anfis_fpga.model import Floats, Model, quantise
from anfis_fpga.model.rules import STRAIGHT_SHAPES, RuleBase
from anfis_fpga.train.conversion.hunt import FRESH_POINTS, Errors, hunt, scattered
from anfis_fpga.train.conversion.target import Jump, Target, combinations, crossed, subdivided


@dataclass(frozen=True)
class Tolerance:
    """In the output's units, or else a share of the span of values that the rules give."""

    amount: float = 0.01
    is_share: bool = True

    def in_units(self, span: float) -> float:
        return self.amount * span if self.is_share else self.amount


@dataclass(frozen=True, eq=False)
class Conversion:
    """``rounding`` is the part of the worst error that the word lengths cause.

    ``at_jump`` says that the worst error lies close to a jump.
    """

    model: Model
    target: Callable[[Floats], Floats]
    exact: bool
    span: float
    errors: Errors
    rounding: float
    at_jump: bool
    jumps: list[Jump]


def convert(
    base: RuleBase,
    tolerance: Tolerance,
    *,
    shape: Sequence[int] | None = None,
    default: float | None = None,
    input_bits: int = limits.DEFAULT_BITS,
    output_bits: int = limits.DEFAULT_BITS,
    seed: int = limits.DEFAULT_SEED,
) -> Conversion:
    """The best model found for the one output of ``base``; it may miss the tolerance."""
    rng, target = np.random.default_rng(seed), Target(base, input_bits, output_bits, default)
    corners = [scale.corners for scale in target.scales]
    # Between its corners a term is either zero all along or nowhere, so these points find every
    # region where no rule fires.
    between = combinations([subdivided(axis, 2)[1::2] for axis in corners], 100_000, rng)
    reached = target(between)
    function: Callable[[Floats], Floats] = target

    if exact := _exact_model(target, between, reached, shape):
        model, function = exact, exact.predict
        span = float(np.ptp(model.consequents)) or model.output.span
        errors = hunt(quantise(model), function, corners, FRESH_POINTS, rng)
    else:
        from anfis_fpga.train.conversion.search import Search  # SciPy is slow to load

        search = Search(target, tolerance.in_units, reached, rng)
        model, errors = search.run(shape)
        span = search.span
    fixed, worst = quantise(model), errors.x[:100]
    rounding = abs(function(worst) - function(target.rounded(worst))).max() + fixed.output.scale
    at_jump = any(
        abs(jump.place[jump.axis] - worst[0, jump.axis]) < model.inputs[jump.axis].span / 50
        for jump in target.jumps
    )
    return Conversion(model, function, bool(exact), span, errors, rounding, at_jump, target.jumps)


def _exact_model(
    target: Target, between: Floats, reached: Floats, shape: Sequence[int] | None
) -> Model | None:
    """The model on the terms' own corners, if the rule base is that very function."""
    base = target.base
    knots = [scale.corners for scale in target.scales]
    counts = [len(axis) for axis in knots]
    if (
        base.kind != "Sugeno"
        or any(term.shape not in STRAIGHT_SHAPES for v in base.inputs for term in v.terms)
        or max(counts) > limits.MAX_MFS
        or math.prod(counts) > limits.MAX_RULES
        or (shape is not None and list(shape) != counts)
    ):
        return None
    model = target.model(knots, target(crossed(knots)))
    # Symmetry can hide a difference at a cell's centre.
    others = scattered(knots, 3000, np.random.default_rng(0))
    errors = np.append(model.predict(between) - reached, model.predict(others) - target(others))
    return model if abs(errors).max() <= 1e-9 * model.output.span else None
