"""The one rule for floating-point precision."""

from typing import Any

import numpy as np


def working_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype in which input of ``dtype`` is computed and returned.

    float64 is kept. Everything else, quantized integers and half precision included,
    becomes float32, so that products neither wrap around nor overflow.
    """
    return np.dtype(np.float64 if dtype.kind == "f" and dtype.itemsize >= 8 else np.float32)
