"""Adjusting p-values for the number of tests."""

from typing import Literal

import numpy as np

from survcal.arrays import Floats
from survcal.errors import InputError

Adjustment = Literal["bh", "holm", "bonferroni"]


def adjust(p_values: Floats, method: Adjustment = "bh") -> Floats:
    """Adjusted p-values, in the order given. NaN marks a test not made, which is not counted.

    ``bh`` (Benjamini-Hochberg) bounds the share of rejections that are false. ``holm`` and
    ``bonferroni`` bound the chance of any false rejection.
    """
    made = int(np.count_nonzero(~np.isnan(p_values)))
    order = np.argsort(p_values)[:made]
    rising, rank = p_values[order], np.arange(1, made + 1)
    if method == "bh":
        scaled = np.minimum.accumulate((rising * made / rank)[::-1])[::-1]
    elif method == "holm":
        scaled = np.maximum.accumulate(rising * rank[::-1])
    elif method == "bonferroni":
        scaled = rising * made
    else:
        raise InputError(f"Unknown adjustment {method!r}. Use 'bh', 'holm' or 'bonferroni'.")
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(scaled, 1)
    return adjusted
