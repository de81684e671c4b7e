"""The two ways in which survcal declines to give a number."""


class InputError(ValueError):
    """The input is wrong or ambiguous. The message gives the place, the cause and the fix."""


class NotEstimable(ValueError):
    """The input is valid but cannot support this result. The message gives the reason.

    An audit leaves the cell empty, copies the reason to ``note`` and goes on.
    """
