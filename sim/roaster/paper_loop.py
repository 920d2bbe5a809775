"""The loop of Amare and Seid (2025): an ideal sensor, and volts from the error and its rate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from anfis_fpga.model import Floats
from anfis_fpga.sim.roaster.machine import Machine
from anfis_fpga.sim.roaster.plant import STATE, Roaster
from anfis_fpga.sim.roaster.profile import reference_profile

PERIOD_S, RATED_V = 0.1, 220.0

# From rows of (error, rate) to volts.
Policy = Callable[[Floats], Floats]


class PaperLoop:
    """Roasters on the reference profile, each at its own step of it. ``inputs`` is what is seen."""

    def __init__(self, machines: Sequence[Machine]) -> None:
        self.target_c = reference_profile(PERIOD_S).target_c
        self.roaster = Roaster([machine.with_ideal_probe() for machine in machines])
        self.now = np.zeros(len(machines), int)
        self.inputs = np.zeros((len(machines), 2))

    def step(self, volts: Floats) -> None:
        self.roaster.step((np.maximum(volts, 0) / RATED_V) ** 2, period_s=PERIOD_S)
        self.now = self.now + 1
        error = self.target_c[self.now] - self.roaster.bean_c
        self.inputs = np.array([error, (error - self.inputs[:, 0]) / PERIOD_S]).T

    def move_to(self, error_c: Floats) -> None:
        """Warm or cool each roaster as a whole, so that its error is this and its rate stays."""
        by_c, roaster = self.inputs[:, 0] - error_c, self.roaster
        roaster.air_c, roaster.bean_c = roaster.air_c + by_c, roaster.bean_c + by_c
        self.inputs = np.array([error_c, self.inputs[:, 1]]).T

    @property
    def state(self) -> Floats:
        """All that changes, one column for each roaster."""
        return np.vstack([self.now, self.inputs.T, self.roaster.state])

    @state.setter
    def state(self, rows: Floats) -> None:
        self.now, self.inputs, self.roaster.state = rows[0].astype(int), rows[1:3].T, rows[3:]


@dataclass(frozen=True, eq=False)
class PaperTrace:
    """``states`` is `PaperLoop.state` before each step, and ``volts`` is [step, roaster]."""

    states: Floats
    volts: Floats

    @property
    def error_c(self) -> Floats:
        return self.states[:, 1]

    @property
    def rmse_c(self) -> Floats:
        return np.sqrt(np.mean(self.error_c**2, axis=0))

    def of(self, name: str) -> Floats:
        """One of the roaster's states, such as ``bean_c``."""
        return self.states[:, 3 + STATE.index(name)]


def roast(policy: Policy, machines: Sequence[Machine] = (Machine(),)) -> PaperTrace:
    loop, states, volts = PaperLoop(machines), [], []
    for _ in loop.target_c[1:]:
        states.append(loop.state)
        volts.append(np.minimum(np.maximum(policy(loop.inputs), 0), RATED_V))
        loop.step(volts[-1])
    return PaperTrace(np.array(states), np.array(volts))
