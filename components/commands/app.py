"""The gke-zero command. Each subcommand imports what it needs only when it runs."""

import gc
import sys
from typing import Annotated

import typer

from .. import __version__
from ..common.errors import GkeZeroError
from .check import check
from .doctor.command import doctor
from .fits.command import fits
from .importing.command import take_over
from .init.command import init
from .output import BAD_INPUT, handling_write_errors
from .placement.command import placement
from .recover import recover
from .review.command import review
from .savings.command import savings

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (init, check, doctor, review, fits, savings, placement, recover):
    app.command()(handling_write_errors(command))
app.command("import")(handling_write_errors(take_over))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"gke-zero {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Keep GKE node pools at zero. Every command only reads.

    \b
    Examples:
      gke-zero doctor                  why is this node still here?
      gke-zero check Pulumi.dev.yaml   is this stack valid, and what can it cost?
      gke-zero savings                 what did last month cost, and what would be cheaper?
      pulumi preview --json --show-sames | gke-zero review
      helm template ./chart | gke-zero fits -

    Exit status: 0 all is well, 1 findings, 2 bad input.
    """


def main() -> None:
    # A run is short and makes few cycles, and looking for them among a large dump's objects is slow.
    gc.disable()
    try:
        app(prog_name="gke-zero")
    except GkeZeroError as error:
        print(error, file=sys.stderr)
        sys.exit(BAD_INPUT)
    except MemoryError:
        print("The input is too large for the memory that this process may use. Give less of it.", file=sys.stderr)
        sys.exit(BAD_INPUT)
    finally:
        gc.freeze()  # Or Python looks once more on its way out.
        gc.enable()
