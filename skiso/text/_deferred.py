"""Token vectors that are too many to hold, and are encoded when they are read."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skiso._core.progress import progress_bar
from skiso._core.tokens import Tokens, batch_rows, from_buffer


class DeferredTokens(Tokens):
    """``Tokens`` that keep their texts, and gather all vectors only if an attribute is read.

    ``encode`` takes texts and their row numbers, and gives ordinary ``Tokens``.
    """

    def __init__(
        self,
        encode: Callable[[list[str], NDArray[np.intp]], Tokens],
        texts: NDArray[np.object_],
        max_lengths: NDArray[np.intp],
        width: int,
        progress: bool,
    ) -> None:
        self._encode, self._texts, self._progress = encode, texts, progress
        self._bounds, self._known_width = max_lengths, width

    def __getattr__(self, name: str) -> Any:
        if name not in ("vectors", "lengths", "words", "_offsets"):
            raise AttributeError(f"'Tokens' object has no attribute {name!r}")
        # Pages of the buffer that no token reaches are never touched, and so cost nothing.
        vectors = np.empty((self._bounds.sum(), self._width), dtype=np.float32)
        lengths: list[Any] = []
        words: list[Any] = []
        filled = 0
        for _, batch in self._batches():
            vectors[filled : filled + len(batch.vectors)] = batch.vectors
            filled += len(batch.vectors)
            lengths.append(batch.lengths)
            words.append(batch.words)
        self._assign(vectors[:filled], np.concatenate(lengths), np.concatenate(words))
        return getattr(self, name)

    def __len__(self) -> int:
        return len(self._texts)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (text for _, batch in self._batches() for text in batch)

    def _text(self, row: int) -> NDArray[Any]:
        if "vectors" in vars(self):
            return super()._text(row)
        vectors = self._encode([self._texts[row]], np.array([row]))[0]
        vectors.flags.writeable = False  # A change to it would be lost.
        return vectors

    def _take(self, rows: NDArray[np.intp]) -> Tokens:
        if "vectors" in vars(self):
            return super()._take(rows)
        if len(rows) == 0:
            return from_buffer(np.empty((0, self._width), np.float32), rows, self._texts[rows])
        texts, bounds = self._texts[rows], self._bounds[rows]
        return DeferredTokens(self._encode, texts, bounds, self._width, self._progress)

    @property
    def _width(self) -> int:
        return self._known_width

    @property
    def _max_lengths(self) -> NDArray[np.intp]:
        return self._bounds

    def _batches(self) -> Iterator[tuple[NDArray[np.intp], Tokens]]:
        if "vectors" in vars(self):
            yield from super()._batches()
            return
        with progress_bar("Encoding", len(self), "text", show=self._progress) as bar:
            for rows in batch_rows(self._bounds, self._width):
                yield rows, self._encode(self._texts[rows].tolist(), rows)
                bar.update(len(rows))

    def _check_finite(self) -> None:
        """The encoder checks each batch."""

    def __repr__(self) -> str:
        if "vectors" in vars(self):
            return super().__repr__()
        return f"Tokens({len(self)} texts, width {self._width}, encoded when read)"
