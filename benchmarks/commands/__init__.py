"""Cases for the group `commands`, one module an area.

A module's ``cases(folder, scale)`` writes its inputs into ``folder`` and yields a name and the
arguments of each command, in the order to run them. ``scale`` is 1 for the usual size, or 10.
"""
