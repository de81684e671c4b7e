"""The HTML templates. Every value is escaped unless it is already markup."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from survcal.report import advice, overview, wording


def _shown(value: object) -> object:
    plain = isinstance(value, str) and not isinstance(value, Markup)
    return wording.printable(str(value)) if plain else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("survcal.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"advice": advice, "overview": overview, "wording": wording}
    return environment


def render(template: str, **values: object) -> str:
    """The template of that name, filled in."""
    return _environment().get_template(template).render(values)
