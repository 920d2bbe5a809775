"""The option that the reproductions share."""

from collections.abc import Callable

import click

from anfis_fpga.cli import options


def directory(paper: str) -> Callable[[options.Command], options.Command]:
    return click.option(
        "-o",
        "directory",
        type=options.PATH,
        default=f"reproduce-{paper}",
        show_default=True,
        metavar="DIR",
        help="Folder for the results.",
    )
