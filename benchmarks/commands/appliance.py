"""Reading a log of one roast, or of one sampled ten times as often; fitting 3 logs, or 30."""

import numpy as np

from anfis_fpga.sim.roaster import Machine, Roaster

ROAST_S = 600


def cases(folder, scale):
    logs = _logs(folder, 3 * scale, 1)
    (dense,) = _logs(folder / "dense", 1, 1 / scale)
    yield "roaster_read", ["roaster", "read", dense]
    yield "roaster_read_as_profile", ["roaster", "read", dense, "--as-profile"]
    yield "roaster_identify", ["roaster", "identify", *logs, "-o", folder / "machine.toml"]


def _logs(folder, count, period_s):
    """Roasts with a new heater setting each minute."""
    time_s, roaster = np.arange(0, ROAST_S, period_s), Roaster([Machine()] * count)
    minute = (time_s // 60).astype(int)
    heater = np.random.default_rng(0).integers(35, 60, (10, count))[minute] + 3 * minute[:, None]
    bean_c = np.empty(heater.shape)
    for row, setting in enumerate(heater):
        bean_c[row] = roaster.read()
        roaster.step(setting / 100, period_s=period_s)
    folder.mkdir(exist_ok=True)
    paths = [folder / f"roast{index}.csv" for index in range(count)]
    for path, *traces in zip(paths, bean_c.T, heater.T, strict=True):
        rows = np.column_stack([time_s, *traces])
        np.savetxt(path, rows, "%g", ",", header="time_s,bean_c,heater", comments="")
    return paths
