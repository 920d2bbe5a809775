"""``anfis-fpga simulate``."""

from pathlib import Path

import click

from anfis_fpga.cli import options


@click.command("simulate")
@click.argument("files", type=options.PATH, nargs=-1, required=True, metavar="FILE...")
@click.option("--top", metavar="NAME", help="Top module.  [default: the first file's name]")
def command(files: tuple[Path, ...], top: str | None) -> None:
    """Run a testbench of your own under Verilator.

    Give the testbench, then the other Verilog files, and any files that they include. The run
    passes if it reaches $finish; $fatal, $error and $stop fail it. A .cpp file is a harness that
    includes Vtop.h and has main(), whose exit status then decides.
    """
    from anfis_fpga.api.simulate import simulate

    simulate(*files, top=top, on_line=click.echo)
