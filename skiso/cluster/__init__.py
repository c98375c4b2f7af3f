"""Clustering by direction."""

from skiso.cluster._spherical_kmeans import SphericalKMeans

__all__ = [
    "SphericalKMeans",
]
