"""Write three made-up Artisan logs: the preset `air-250g`, simulated with a stepped heater."""

import sys
from pathlib import Path

from anfis_fpga.sim.roaster import PRESETS, Roaster

AIR, BURNER = 0, 3  # Artisan's event types
FAN, SAMPLE_S, SAMPLES_A_MINUTE = 70, 2, 30
HEATER_BY_THE_MINUTE = {
    "monday": [45, 70, 45, 65, 80, 60, 75],
    "tuesday": [70, 35, 60, 75, 55, 80, 70],
    "friday": [40, 50, 55, 60, 65, 68, 70],
}

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for seed, (day, settings) in enumerate(HEATER_BY_THE_MINUTE.items()):
    roaster, bean_c = Roaster(PRESETS["air-250g"], seed=seed), []
    for heater in settings:
        for _ in range(SAMPLES_A_MINUTE):
            bean_c.append(float(roaster.read()[0]))
            roaster.step(heater / 100, period_s=SAMPLE_S)
    log = {
        "mode": "C",
        "weight": [250, 0, "g"],
        "timex": [SAMPLE_S * sample for sample in range(len(bean_c))],
        "temp1": [-1] * len(bean_c),
        "temp2": bean_c,
        "timeindex": [0, 0, 0, 0, 0, 0, len(bean_c) - 1, 0],
        "specialevents": [0, *range(0, len(bean_c), SAMPLES_A_MINUTE)],
        "specialeventstype": [AIR] + [BURNER] * len(settings),
        "specialeventsvalue": [percent / 10 + 1 for percent in (FAN, *settings)],
    }
    (folder / f"{day}.alog").write_text(repr(log))
