"""The list of commands, and how errors become exit statuses.

Each command imports the library inside its function, so that --help answers at once.
"""

import os
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from survcal import __version__
from survcal.cli.audit import audit, demo
from survcal.cli.power import power
from survcal.cli.recalibrate import apply, recalibrate
from survcal.cli.reproduce import reproduce
from survcal.cli.tcga import features, tcga
from survcal.cli.train import predict, train
from survcal.errors import InputError, NotEstimable

COMMANDS: tuple[Callable[..., object], ...] = (
    demo,
    audit,
    recalibrate,
    apply,
    power,
    reproduce,
    tcga,
    features,
    train,
    predict,
)

app = App(
    name="survcal",
    help="Tell whether a survival model's probabilities can be trusted, and repair them.",
    help_epilogue="Start with `survcal demo`. `survcal COMMAND --help` gives options and examples.",
    help_format="plaintext",  # Importing the Markdown renderer would add a third to the time.
    version=__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
app.register_install_completion_command()
for position, command in enumerate(COMMANDS):
    app.command(command, sort_key=position, help_format="markdown", help_epilogue="")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    try:
        status = app(arguments, exit_on_error=False)
    except CycloptsError:
        return 2
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, NotEstimable, OSError) as error:
        print(f"survcal: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status if isinstance(status, int) else 0
