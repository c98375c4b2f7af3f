"""The time to read 50,000 x 384 vectors with their ids, as a ratio to pandas on the same file.

pandas' time includes making one float32 array. Growth is from 5,000 rows, so 10 is linear.
"""

import functools
import tempfile
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, show

from skiso.datasets import read_vectors


def write(path: Path, n_rows: int) -> Path:
    vectors = np.random.default_rng(0).normal(size=(n_rows, 384)).astype(np.float32)
    is_lists = path.stem == "lists"
    frame = pd.DataFrame({"embedding": list(vectors)} if is_lists else vectors).add_prefix("x")
    frame.insert(0, "id", [f"doc-{row}" for row in range(n_rows)])
    (frame.to_csv if path.suffix == ".csv" else frame.to_parquet)(path, index=False)
    return path


def with_pandas(path: Path) -> np.ndarray:
    frame = (pd.read_csv if path.suffix == ".csv" else pd.read_parquet)(path).drop(columns="id")
    return np.stack(frame.iloc[:, 0]) if path.stem == "lists" else frame.to_numpy(np.float32)


def seconds(read: object, path: Path) -> float:
    return min(timeit.repeat(functools.partial(read, path), number=1, repeat=3))


if __name__ == "__main__":
    parser(__doc__).parse_args()
    ours, rows = functools.partial(read_vectors, as_bunch=True), {}
    with tempfile.TemporaryDirectory() as folder:
        for name in "columns.csv", "columns.parquet", "lists.parquet":
            small = seconds(ours, write(Path(folder, name), 5_000))
            large = seconds(ours, path := write(Path(folder, name), 50_000))
            np.testing.assert_allclose(ours(path).vectors, with_pandas(path), rtol=1e-6)
            ratio = large / seconds(with_pandas, path)
            rows[name] = {"seconds": large, "times pandas": ratio, "growth": large / small}
    show("Reading 50,000 x 384", pd.DataFrame(rows).T)
