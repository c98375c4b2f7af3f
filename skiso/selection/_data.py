"""The user's data, checked and laid out as one list of samples with links between them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skiso._core.duplicates import identify
from skiso._core.labels import (
    Language,
    check_language,
    check_pair_language,
    check_partial_classes,
    complete_language_codes,
    join_language,
)
from skiso._core.links import Links, Rows
from skiso._core.pairs import (
    Samples,
    check_pairs,
    check_samples,
    describe,
    followed_by,
    join_samples,
)
from skiso.exceptions import Option, OptionError


class Part(NamedTuple):
    """Rows that are scored together, and those on which the probe or k-means learns."""

    train: Rows
    test: Rows


@dataclass(frozen=True)
class Data:
    """Row ``i`` is sample ``i`` and whatever documents ``links`` gives it.

    The rows' own samples come first, then the documents, then any ``n_extra`` of ``fit_on``.
    """

    samples: Samples
    n_rows: int
    language: Language  # Of each sample.
    identity: Rows  # Equal for equal samples.
    y: NDArray[Any] | None = None
    links: Links | None = None
    corpus: Rows | None = None  # The documents that every query searches.
    scorable: NDArray[np.bool_] | None = None  # Of each row, unless all can be scored.
    n_extra: int = 0

    @classmethod
    def of_samples(cls, X: Any, y: Any, language: Any, task: str, unlabeled: Any = None) -> Self:
        _refuse_pairs(X, task)
        samples = check_samples(X)
        labels = _complete(check_language(language, len(samples)))
        data = cls(samples, len(samples), labels, identify(samples)[0])
        if y is None:
            return data
        classes = check_partial_classes(y, len(samples), unlabeled)
        return replace(data, y=classes, scorable=classes >= 0)

    @classmethod
    def of_pairs(cls, X: Any, language: Any, task: str) -> Self:
        try:
            first, second = check_pairs(X)
        except (TypeError, ValueError) as error:
            raise type(error)(f"task={task!r} reads pairs. {error}") from None
        samples, n_rows = join_samples(first, second), len(first)
        labels = join_language(*map(_complete, check_pair_language(language, n_rows)))
        return cls(samples, n_rows, labels, identify(samples)[0], links=Links.of_pairs(n_rows))

    @classmethod
    def of_queries(cls, X: Any, language: Any, task: str) -> Self:
        is_by_side = isinstance(language, tuple) and len(language) == 2
        return cls.of_samples(X, None, language[0] if is_by_side else language, task)

    def changed(self, **fields: Any) -> Self:
        return replace(self, **fields)

    def with_corpus(self, documents: Samples, language: Any) -> Self:
        if language is None and self.language is not None:
            if len(known := set(self.language[-self.n_rows :])) > 1:
                problem = "X is in several languages, so the corpus needs its own labels: set "
                raise OptionError(problem, Option("corpus_language"), ".")
            language = [known.pop()] * len(documents)
        data = self._followed_by(documents, _complete(check_language(language, len(documents))))
        return replace(data, corpus=np.arange(self.n_rows, len(data.samples)))

    def graded(self, grades: NDArray[Any]) -> Self:
        return replace(self, y=grades, links=Links.of_pairs(self.n_rows, grades))

    def with_extra(self, fit_on: Any, language: Any) -> Self:
        extra = check_samples(fit_on, name="fit_on")
        if describe(extra) != describe(self.samples):
            raise ValueError(
                f"fit_on must be single samples like those in X, {describe(self.samples)}, but "
                f"holds {describe(extra)}. To fit on pairs, list both their sides."
            )
        if language is None and self.language is not None:
            language = [None] * len(extra)
        data = self._followed_by(extra, check_language(language, len(extra)))
        return replace(data, n_extra=len(extra))

    def _followed_by(self, more: Samples, language: Language) -> Self:
        if language is not None and self.language is None:
            raise ValueError("A corpus has language labels, so X needs its language= too.")
        samples = followed_by(self.samples, more, "The corpus")
        labels = join_language(self.language, language)
        return replace(self, samples=samples, language=labels, identity=identify(samples)[0])

    @property
    def is_labelled(self) -> bool:
        return self.y is not None or self.links is not None

    @property
    def labels(self) -> NDArray[Any]:
        assert self.y is not None
        return self.y

    @property
    def extra(self) -> Rows:
        return np.arange(len(self.samples) - self.n_extra, len(self.samples))

    def links_of(self, rows: Rows) -> Links:
        assert self.links is not None
        return self.links.of(rows)

    def can_score(self, rows: Rows) -> Rows:
        return rows if self.scorable is None else rows[self.scorable[rows]]

    def samples_of(self, rows: Rows) -> Rows:
        """The rows' own samples, then their documents."""
        if self.links is None:
            return rows
        return np.concatenate([rows, pd.unique(self.links_of(rows).document)])

    def row_language(self) -> Language:
        """A name for each row's language, such as "es", or "es-en" for a mixed pair."""
        if self.language is None:
            return None
        own = self.language[: self.n_rows]
        other = own.copy()
        if self.links is not None:
            other[self.links.query] = self.language[self.links.document]
        names = ("-".join(map(str, dict.fromkeys(row))) for row in zip(own, other, strict=True))
        return np.fromiter(names, dtype=object)


def _complete(labels: Language) -> Language:
    if labels is not None:
        complete_language_codes(labels, needed_by="compare")
    return labels


def _refuse_pairs(X: Any, task: str) -> None:
    """Pairs of vectors would otherwise pass for texts of two tokens each."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) == 3:
        paired = shape[1] == 2
    elif len(shape) == 2:
        paired = shape[1] == 2 and len(X) > 0 and not pd.api.types.is_number(np.asarray(X)[0, 0])
    else:
        paired = isinstance(X, list | tuple | pd.Series) and len(X) > 0 and all(map(_is_pair, X))
    if paired:
        raise ValueError(
            f"task={task!r} reads one sample per row, but X holds pairs. Use task='sts' or "
            "'retrieval'. Texts of two tokens each go in skiso.Tokens."
        )


def _is_pair(row: Any) -> bool:
    return isinstance(row, tuple | list | np.ndarray) and len(row) == 2 and np.iterable(row[0])
