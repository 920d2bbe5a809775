"""The safety block's limits, and its checks in integers. See docs/safety.md.

The checks take one step a beat. Temperatures count quarter degrees, as the converters do.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from anfis_fpga.errors import AnfisError
from anfis_fpga.model.pwm import Ints

BEAT_HZ = 4  # a MAX6675 takes up to 220 ms to convert
PER_C = 4
FULL = 64  # the checks see heat in 64ths

MISSED_BEATS, STEADY_BEATS = 3, 4
COLDEST, HOTTEST = -30 * PER_C, 400 * PER_C
# A thin probe in cold beans loses up to an eighth of its reading in a beat.
STEP_UP, STEP_DOWN, PLUNGE_SHIFT = 15 * PER_C, 10 * PER_C, 3
SMOOTHING_SHIFT = 3
FROZEN_BEATS, FROZEN_HEAT = 19 * BEAT_HZ, FULL // 10
# A working roaster settles above 3 °C for each 64th of its power. Heat spent below that is a
# debt, which a rise of `RESPONSE` pays. Below half of it, the debt grows faster.
WARM_PER_HEAT, COLD_WEIGHT, FLAT_OUT = 3 * PER_C, 5, FULL * 15 // 16
RESPONSE, MOST_DEBT, FORGIVEN = 2 * PER_C, 125 * BEAT_HZ * FULL, FULL // 8
RUNAWAY, CREEP_BEATS = 10 * PER_C, 32  # a room may warm by a quarter degree in that many beats
STARVED_BEATS = 5 * BEAT_HZ  # the heater is off meanwhile
REST_BEATS = 60 * BEAT_HZ
WATCHDOG_BEATS = 2 * BEAT_HZ
HOT = 60 * PER_C


class Fault(IntEnum):
    """The number is also how often the fault LED blinks."""

    NONE = 0
    OVER_TEMPERATURE = 1
    PROBE_FLAGGED = 2
    PROBE_ABSENT = 3
    PROBE_IMPLAUSIBLE = 4
    PROBE_FROZEN = 5
    NO_RESPONSE = 6
    RUNAWAY = 7
    FAN_LOW = 8
    TOO_LONG = 9
    CPU_HUNG = 10
    HOST_SILENT = 11

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


_RANGES = {
    "max_c": (100, 300),
    "min_fan": (10, 100),
    "coast_s": (5, 300),
    "longest_s": (60, 3660),
    "host_s": (3, 60),
}


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What differs between machines. These become constants in the gateware."""

    max_c: int = 250
    min_fan: int = 20  # percent
    coast_s: int = 30
    longest_s: int = 1800
    host_s: int = 10

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if type(value := getattr(self, name)) is not int or not low <= value <= high:
                raise AnfisError(f"{name} must be a whole number from {low} to {high}, not {value}")


class Checks:
    """``count`` sets of the checks that judge the roast: all but those on the CPU and the host."""

    def __init__(self, limits: Limits, count: int = 1) -> None:
        self._limits, self._beats = limits, 0
        zeros = np.zeros(count, np.int64)
        self.reading = self._missed = self._why = self._smooth = self._same = zeros
        self._base = self._debt = self._low = self._coasted = zeros
        self._starved = self._lasted = self._rested = zeros
        self._known = np.zeros(count, bool)

    def step(
        self, reading: Ints, status: ArrayLike, heat: Ints, starved: ArrayLike, active: ArrayLike
    ) -> Ints:
        """The lowest-numbered `Fault` present after one more beat.

        ``status`` is the converter's: none, flagged or absent. The rest tell of the beat just
        past: its highest heat, whether heat was asked for with too little air, and whether any
        control was on.
        """
        change, level = reading - self.reading, self._smooth >> SMOOTHING_SHIFT
        near = (change <= STEP_UP) & (change >= -STEP_DOWN - (self.reading >> PLUNGE_SHIFT))
        possible = (reading >= COLDEST) & (reading <= HOTTEST) & (near | ~self._known)
        self._why = np.where(status, status, ~possible * Fault.PROBE_IMPLAUSIBLE)
        good = self._why == Fault.NONE
        first = good & ~self._known
        self._missed = _count(self._missed, ~good, MISSED_BEATS)
        self._known = good | self._known & (self._missed < MISSED_BEATS)
        self.reading = np.where(good, reading, self.reading)
        smooth = self._smooth + (reading - level) * good
        self._smooth = np.where(first, reading << SMOOTHING_SHIFT, smooth)
        same = np.minimum(self._same + (heat >= FROZEN_HEAT), FROZEN_BEATS)
        self._same = np.where(good & (change != 0), 0, same)

        risen, warm = level >= self._base + RESPONSE, heat * WARM_PER_HEAT
        owed = np.where(level < warm >> 1, heat * COLD_WEIGHT, heat)
        owing = (heat > 0) & ((level < warm) | (heat >= FLAT_OUT))
        debt = np.maximum(self._debt + np.where(owing, owed, -FORGIVEN), 0)
        self._debt = np.where(risen | (self._debt >= MOST_DEBT), 0, debt)
        base = np.where(risen | (level < self._base), level, self._base)
        self._base = np.where(first, reading, base)

        coast = self._limits.coast_s * BEAT_HZ
        crept = self._low + (self._beats % CREEP_BEATS == 0)
        low = np.where((self._coasted < coast) | (level <= self._low), level, crept)
        self._low = np.where(first, reading, low)
        self._coasted = _count(self._coasted, heat == 0, coast)

        longest = self._limits.longest_s * BEAT_HZ
        lasted = np.where(self._rested == REST_BEATS, 0, self._lasted)
        self._lasted = np.minimum(lasted + active, longest)
        self._rested = _count(self._rested, np.logical_not(active), REST_BEATS)
        self._starved = _count(self._starved, starved, STARVED_BEATS)
        self._beats += 1

        rise = (self._smooth >> SMOOTHING_SHIFT) - self._low
        present: list[tuple[Any, Any]] = [
            (self.reading >= self._limits.max_c * PER_C, Fault.OVER_TEMPERATURE),
            (self._missed == MISSED_BEATS, self._why),
            (self._same == FROZEN_BEATS, Fault.PROBE_FROZEN),
            (self._debt >= MOST_DEBT, Fault.NO_RESPONSE),
            ((self._coasted == coast) & (rise >= RUNAWAY), Fault.RUNAWAY),
            (self._starved == STARVED_BEATS, Fault.FAN_LOW),
            (self._lasted == longest, Fault.TOO_LONG),
        ]
        return np.select([when for when, _ in present], [fault for _, fault in present])


def _count(counter: Ints, going: ArrayLike, most: int) -> Ints:
    """Beats in a row, up to ``most``."""
    return np.minimum(counter + 1, most) * np.asarray(going, bool)
