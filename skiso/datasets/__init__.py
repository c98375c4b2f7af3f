"""A bundled sample, and public data sets that are downloaded on first use."""

from skiso.datasets._pairs import fetch_sts17
from skiso.datasets._sample import load_sample
from skiso.datasets._texts import fetch_wikipedia

__all__ = [
    "fetch_sts17",
    "fetch_wikipedia",
    "load_sample",
]
