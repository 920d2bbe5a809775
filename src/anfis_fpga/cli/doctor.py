"""``anfis-fpga doctor``."""

import click

from anfis_fpga.cli import options


@click.command("doctor")
@options.as_json
def command(as_json: bool) -> None:
    """Say which tools are found, and how to get the rest."""
    from anfis_fpga.api.doctor import doctor

    findings = doctor()
    rows = [["found" if f.found else "missing", f.name, f.needed_for, f.detail] for f in findings]
    options.emit(findings, options.aligned(rows), as_json=as_json)
