"""``anfis-fpga simulate``."""

from pathlib import Path

import click

from anfis_fpga.cli import options


@click.command("simulate")
@click.argument("files", type=options.PATH, nargs=-1, required=True, metavar="FILE...")
@click.option("--top", metavar="NAME", help="Top module.  [default: the first file's name]")
def command(files: tuple[Path, ...], top: str | None) -> None:
    """Run a testbench of your own under Verilator.

    Give the testbench, then the other Verilog files, and any files that they include. $fatal,
    $error and $stop fail the run. A .cpp file is a harness that includes Vtop.h and has main().
    """
    from anfis_fpga.api.simulate import simulate

    simulate(*files, top=top, on_line=click.echo)
