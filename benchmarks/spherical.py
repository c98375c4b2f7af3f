"""SphericalKMeans's objective beside that of faiss's spherical k-means, on AG-news vectors.

The objective is the sum of 1 - cos(row, nearest centre), so lower is better. Both get ten
starts and all rows. The vectors are those of clustering.py, and share its cache.
"""

import clustering
import faiss
import numpy as np
import pandas as pd
from common import parser, show
from sklearn.preprocessing import normalize

from skiso import SphericalKMeans
from skiso.datasets import fetch_ag_news

N_STARTS = 10


def objective(units: np.ndarray, centres: np.ndarray) -> float:
    cosines = normalize(units.astype(np.float64)) @ normalize(centres.astype(np.float64)).T
    return float((1 - cosines.max(axis=1)).sum())


def main() -> None:
    parser(__doc__).parse_args()
    options = clustering.parse(["--datasets", "AG-news"])
    vectors = clustering.encode(options.models[0], fetch_ag_news().texts, "sentence", options)
    units = np.ascontiguousarray(normalize(vectors["last"]))
    rows = {}
    for k in 4, 20:
        for seed in range(3):
            ours = SphericalKMeans(k, n_init=N_STARTS, random_state=seed).fit(units)
            peer = faiss.Kmeans(
                units.shape[1],
                k,
                spherical=True,
                nredo=N_STARTS,
                seed=seed,
                max_points_per_centroid=len(units),
            )
            peer.train(units)
            rows[f"k={k}, seed {seed}"] = {
                "skiso": objective(units, ours.cluster_centers_),
                "faiss": objective(units, peer.centroids),
            }
    table = pd.DataFrame(rows).T
    show(f"Objective on {options.models[0]}", table.assign(ratio=table.skiso / table.faiss), 5)


if __name__ == "__main__":
    main()
