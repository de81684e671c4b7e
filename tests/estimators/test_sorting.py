import os
import subprocess
import sys

import numpy as np

CHECK = """
import numpy as np
from survcal.estimators.sequences import sort
for n in (10, 700, 5000):
    assert (sort(np.arange(n) // 50 * 1.0)[0] == np.arange(n)).all(), n
"""


def test_ties_that_are_in_order_stay_put_whichever_sort_numpy_uses():
    # The default test pairs sorted outcomes with their predictions by position. NumPy's vectorised
    # sort happens to leave sorted ties alone, and the plain one on other processors does not.
    vectorised = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    plain = os.environ | {"NPY_DISABLE_CPU_FEATURES": " ".join(vectorised)}
    assert subprocess.run([sys.executable, "-c", CHECK], env=plain).returncode == 0
