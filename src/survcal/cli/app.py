"""The list of commands, and how errors become exit statuses."""

import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from survcal import __version__
from survcal.errors import InputError, NotEstimable

COMMANDS = {
    "demo": "audit",
    "audit": "audit",
    "recalibrate": "recalibrate",
    "apply": "recalibrate",
    "power": "power",
    "reproduce": "reproduce",
    "tcga": "tcga",
    "features": "tcga",
    "train": "train",
    "predict": "train",
}

app = App(
    name="survcal",
    help="Tell whether a survival model's probabilities can be trusted, and repair them.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
app.register_install_completion_command()
for position, (name, module) in enumerate(COMMANDS.items()):
    app.command(f"survcal.cli.{module}:{name}", name=name, sort_key=position)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    try:
        status = app(arguments, exit_on_error=False)
    except CycloptsError:
        return 2
    except (InputError, NotEstimable, OSError) as error:
        print(f"survcal: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status if isinstance(status, int) else 0
