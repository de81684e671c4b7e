"""The two ways in which survcal declines to give a number."""

from collections.abc import Callable
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class InputError(ValueError):
    """The input is wrong or ambiguous. The message gives the place, the cause and the fix."""


class NotEstimable(ValueError):
    """The input is valid but cannot support this result. The message gives the reason.

    An audit leaves the cell empty, copies the reason to ``note`` and goes on.
    """


def attempt(compute: Callable[..., _Result], *arguments: Any) -> _Result | NotEstimable:
    """The result, or the reason why there is none: its own, or that of a missing argument."""
    for argument in arguments:
        if isinstance(argument, NotEstimable):
            return argument
    try:
        return compute(*arguments)
    except NotEstimable as reason:
        # The traceback would keep every intermediate array alive.
        return reason.with_traceback(None)
