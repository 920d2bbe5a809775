"""Heater, beans and probe of many hot-air roasters at once.

The equations are Eqs. 3 to 7 of Amare and Seid (2025), after Schwartzberg; docs/roaster.md gives
them with the source of each constant.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from anfis_fpga.model import Floats
from anfis_fpga.sim.roaster.machine import RANGES, Machine

KELVIN = 273.15
LATENT_J_KG = 2790e3
DRYING_MM2_S, DRYING_K = 4.32e9, 9889.0
REACTION_W_KG, REACTION_K, REACTION_J_KG = 116_200e3, 5500.0, 232e3
DRAUGHT = 0.02  # the share of the air flow that remains with the fan off
_LONGEST_STEP_S = 1.0
STATE = ("air_c", "bean_c", "probe_c", "moisture", "unreacted", "source_w")


def air_j_kg_k(air_c: Floats) -> Floats:
    return 1003 + air_c * (0.027 + 3.5e-4 * air_c)


def bean_j_kg_k(bean_c: Floats, moisture: Floats) -> Floats:
    """The heat capacity of wet beans, for each kilogram of their dry mass."""
    return 1099 + 7 * bean_c + 5000 * moisture


class Roaster:
    """One roaster for each of ``machines``; every attribute holds one value for each.

    The beans start at ambient. The heater and the probe start at ``preheat_c`` where that is
    higher. `step` replaces the state arrays, so a caller may keep them. ``mains`` may be set at any
    time.
    """

    def __init__(
        self,
        machines: Machine | Sequence[Machine],
        *,
        preheat_c: ArrayLike = -np.inf,
        seed: int | np.random.Generator = 0,
    ) -> None:
        self.machines = (machines,) if isinstance(machines, Machine) else tuple(machines)
        own = {name: np.array([getattr(m, name) for m in self.machines]) for name in RANGES}
        self.mains, self.ambient_c = own["mains"], own["ambient_c"]
        self.heater_w, self.heater_j_k = own["heater_w"], own["heater_j_k"]
        self.air_kg_s = own["air_g_s"] / 1000
        self.dry_kg = own["batch_g"] / 1000 / (1 + own["moisture"])
        area_m2 = 6 * own["batch_g"] / (own["bean_mm"] * own["density_kg_m3"])
        self.transfer_w_k = own["transfer_w_m2_k"] * area_m2
        self.probe_lag_s = np.maximum(own["probe_lag_s"], 1e-12)
        self._drying = DRYING_MM2_S / own["bean_mm"] ** 2
        self._air_share = own["probe_air_share"]
        self._noise_c, self._step_c = own["probe_noise_c"], np.maximum(own["probe_step_c"], 1e-12)
        self._rng = np.random.default_rng(seed)

        self.time_s = 0.0
        self.air_c: Floats = np.maximum(self.ambient_c, preheat_c)  # as it leaves the heater
        self.bean_c: Floats = self.ambient_c.copy()
        self.probe_c: Floats = self.air_c.copy()  # with lag, before noise and steps
        self.moisture: Floats = own["moisture"]
        self.unreacted: Floats = np.ones(len(self))  # the share of the exothermic heat to come
        self.source_w: Floats = np.zeros(len(self))  # exothermic heat less evaporation

    def __len__(self) -> int:
        return len(self.machines)

    @property
    def state(self) -> Floats:
        """All that `step` changes but the time: a row for each name in `STATE`."""
        return np.array([getattr(self, name) for name in STATE])

    @state.setter
    def state(self, rows: Floats) -> None:
        for name, row in zip(STATE, rows, strict=True):
            setattr(self, name, row)

    def read(self, noise: Floats | None = None) -> Floats:
        """What the thermocouple converter gives: the probe, with noise, in steps.

        ``noise`` takes the place of fresh standard normal draws.
        """
        draws = self._rng.standard_normal(len(self)) if noise is None else noise
        noisy = self.probe_c + self._noise_c * draws
        return np.rint(noisy / self._step_c) * self._step_c

    def step(self, heat: ArrayLike, fan: ArrayLike = 1.0, period_s: float = 1.0) -> None:
        """Hold ``heat`` (0 to 1 of full power) and ``fan`` (a share of the air flow) for a time."""
        power_w = np.minimum(np.maximum(heat, 0.0), 1.0) * self.heater_w * self.mains**2
        parts = max(math.ceil(period_s / _LONGEST_STEP_S), 1)
        for _ in range(parts):
            self._advance(power_w, fan, period_s / parts)
        self.time_s += period_s

    def conductances(self, air_c: Floats, fan: ArrayLike = 1.0) -> tuple[Floats, Floats]:
        """Watts a kelvin: from the heater to the air, and from the air to the beans."""
        warming_j_kg_k = air_j_kg_k((air_c + self.ambient_c) / 2)
        flow_w_k = self.air_kg_s * np.maximum(fan, DRAUGHT) * warming_j_kg_k
        return flow_w_k, flow_w_k * -np.expm1(-self.transfer_w_k / flow_w_k)

    def _advance(self, power_w: Floats, fan: ArrayLike, dt: float) -> None:
        """Lags are solved exactly and slow rates taken at mid-step, so no machine is too stiff."""
        air, bean = self.air_c, self.bean_c
        flow_w_k, bean_w_k = self.conductances(air, fan)
        settled = self.ambient_c + power_w / flow_w_k
        lags = flow_w_k * dt / self.heater_j_k
        self.air_c = air + (air - settled) * np.expm1(-lags)
        mean_air = settled + (air - self.air_c) / lags

        # The last step's sources serve to predict the middle of this one.
        gain_w = bean_w_k * (mean_air - bean)
        damping = bean_w_k * (dt / 2)
        capacity = self.dry_kg * bean_j_kg_k(bean, self.moisture)
        middle = bean + (gain_w + self.source_w) * (dt / 2) / (capacity + damping)
        coldness = -1 / (middle + KELVIN)
        moisture = self.moisture / (
            1 + self._drying * dt * self.moisture * np.exp(DRYING_K * coldness)
        )
        reacted = self.unreacted * -np.expm1(
            -REACTION_W_KG / REACTION_J_KG * dt * np.exp(REACTION_K * coldness)
        )
        source_j_kg = REACTION_J_KG * reacted + LATENT_J_KG * (moisture - self.moisture)
        self.source_w = self.dry_kg / dt * source_j_kg
        capacity = self.dry_kg * bean_j_kg_k(middle, (moisture + self.moisture) / 2)
        self.bean_c = bean + (gain_w + self.source_w) * dt / (capacity + damping)
        self.moisture, self.unreacted = moisture, self.unreacted - reacted

        leaving = self._air_share * (1 - bean_w_k / flow_w_k)
        before = bean + leaving * (air - bean)
        after = self.bean_c + leaving * (self.air_c - self.bean_c)
        trail = (after - before) * (self.probe_lag_s / dt)
        decay = np.exp(-dt / self.probe_lag_s)
        self.probe_c = after - trail + (self.probe_c - before + trail) * decay
