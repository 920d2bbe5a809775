"""A journal brought to life: its process, its cups as states, and what is learned from them."""

import hashlib
from dataclasses import dataclass

import numpy as np

from anfis_fpga.errors import AnfisError, located, nearest_hint
from anfis_fpga.formats.journal import Journal
from anfis_fpga.formats.network_file import SavedNetwork, network_path, read_network
from anfis_fpga.sim.plan import Brewing, Process, Roasting, States
from anfis_fpga.sim.roaster import Machine
from anfis_fpga.train.plan import network
from anfis_fpga.train.plan.outcome import Outcome
from anfis_fpga.train.plan.tree import OPTIMISM

_WAITING_CUPS = 12  # an older cup with no score is taken to be abandoned


def make_process(name: str, limits: dict[str, float]) -> Process:
    try:
        if name == Roasting.name:
            machine = Machine(**{key: value for key, value in limits.items() if key != "max_c"})
            return Roasting(machine, limits["max_c"]) if "max_c" in limits else Roasting(machine)
        if name == Brewing.name:
            return Brewing(**limits)
    except TypeError as error:
        raise AnfisError(f"these limits are not for {name} ({error})") from None
    hint = nearest_hint(name, [Roasting.name, Brewing.name])
    raise AnfisError(f"there is no process {name!r}; {hint}")


@dataclass(frozen=True, eq=False)
class Study:
    journal: Journal
    process: Process
    cups: States

    @classmethod
    def of(cls, journal: Journal) -> "Study":
        with located(str(journal.path)):
            process = make_process(journal.process, journal.limits)
        for cup in journal.cups:
            with located(f"{journal.path}, cup {cup.number}"):
                process.check_stock(cup.properties)
        stocks = [cup.properties for cup in journal.cups]
        cups = process.replay(stocks, [cup.recipe for cup in journal.cups])
        if (broken := np.flatnonzero(cups["done"] == 0)).size:
            raise AnfisError(
                f"{journal.path}, cup {broken[0] + 1}: this is no whole recipe for "
                f"{process.name}; restore the line"
            )
        return cls(journal, process, cups)

    def outcome(self) -> Outcome:
        """It allows for the latest cups whose scores are still to come."""
        recent = len(self.cups) - _WAITING_CUPS
        kept = [cup for cup in self.journal.cups if cup.scores or cup.number > recent]
        rows = [cup.number - 1 for cup in kept]
        return Outcome(self.process, self.cups[rows], [cup.scores for cup in kept])

    def network(self) -> SavedNetwork | None:
        path = network_path(self.journal.path)
        return read_network(path, self.process.name, network.shapes(self.process))

    @property
    def evidence(self) -> str:
        """A digest of all that a network is trained for."""
        scored = [(c.properties, c.recipe, c.scores) for c in self.journal.cups if c.scores]
        aim = repr((self.journal.limits, scored, OPTIMISM))
        return hashlib.sha256(aim.encode()).hexdigest()[:16]

    def traits(self, state: States) -> dict[str, float]:
        """Of a one-row array, by name and unit."""
        pairs = zip(self.process.traits, self.process.measure(state)[0], strict=True)
        return {f"{each.name} ({each.unit})": round(float(value), 1) for each, value in pairs}
