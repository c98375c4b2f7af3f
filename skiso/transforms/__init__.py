"""Corrections of vectors, one estimator a file."""

from skiso.transforms._all_but_the_top import AllButTheTop
from skiso.transforms._cluster_nullifier import ClusterNullifier
from skiso.transforms._whitener import Whitener

__all__ = [
    "AllButTheTop",
    "ClusterNullifier",
    "Whitener",
]
