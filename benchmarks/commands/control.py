"""The roaster's controller, on a profile of ten minutes and on the longest allowed, an hour."""


def cases(folder, scale):
    controller, given = folder / "controller.json", ()
    if scale > 1:
        (profile := folder / "hour.csv").write_text("time,temp\n0,25\n900,130\n3600,215\n")
        given = ("--profile", profile)
    yield "roaster_train", ("roaster", "train", "-o", controller, *given)
    yield "roaster_simulate", ("roaster", "simulate", controller, "-o", folder / "roast")
    yield "roaster_cosim_first", ("roaster", "cosim", controller, "-o", folder / "roast")
    yield "roaster_cosim", ("roaster", "cosim", controller, "-o", folder / "roast")
    if scale == 1:
        yield "reproduce_roaster", ("reproduce", "roaster", "-o", folder / "paper")
