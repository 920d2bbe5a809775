"""Figures of merit for a controller."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from anfis_fpga.sim.roaster.loop import Control, Loop, Roast, Trace, Upset

# Each comes halfway through the roast.
UPSETS = {"mains_sag": Upset(mains=0.9), "fan_change": Upset(fan=0.8)}
RECOVERED_C = 0.5


@dataclass(frozen=True)
class Scores:
    """Means over the roasts. All but ``bean_rmse_c`` are of the probe, free of noise."""

    rmse_c: float
    worst_rmse_c: float
    bean_rmse_c: float
    overshoot_c: float
    heater_step: float


@dataclass(frozen=True)
class Recovery:
    """What an upset adds to the probe: medians over the roasts."""

    peak_c: float
    seconds: float  # until it stays within RECOVERED_C, or the roast ends
    recovered_share: float


def scores(trace: Trace) -> Scores:
    figures = (trace.rmse_c, trace.rmse_c.max(), trace.bean_rmse_c, trace.overshoot_c)
    return Scores(*(float(np.mean(values)) for values in (*figures, trace.heater_step)))


def trial(
    control: Control, roasts: Sequence[Roast], seed: int
) -> tuple[Scores, dict[str, Recovery]]:
    """The roasts as they are, and with each of `UPSETS` and the same probe noise."""
    loop, recoveries = Loop(roasts, seed, copies=1 + len(UPSETS)), {}
    ends = np.array([int(roast.profile.duration_s) for roast in roasts])
    upsets = [replace(upset, at_s=end // 2) for upset in UPSETS.values() for end in ends]
    loop.upset([roast.upset for roast in roasts] + upsets)
    calm, *traces = loop.run(control).split(1 + len(UPSETS))
    for name, trace in zip(UPSETS, traces, strict=True):
        added_c = np.abs(trace.probe_c - calm.probe_c) * calm.scored
        last = (np.arange(len(added_c))[:, None] * (added_c > RECOVERED_C)).max(0)
        seconds = np.maximum(last + 1 - ends // 2, 0)
        recoveries[name] = Recovery(
            float(np.median(added_c.max(0))), float(np.median(seconds)), float(np.mean(last < ends))
        )
    return scores(calm), recoveries
