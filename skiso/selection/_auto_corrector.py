"""``compare`` as an estimator."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from skiso._core.arrays import working_dtype
from skiso._core.compose import Side
from skiso._core.labels import check_language
from skiso._core.names import input_names, numbered_names
from skiso._core.pairs import Samples, check_pairs, check_samples, describe, describe_form, form_of
from skiso._core.training import TwoSided
from skiso.selection._candidates import NO_CHANGE
from skiso.selection._compare import compare
from skiso.selection.tasks import NAMES, task_class
from skiso.text import TextEncoder
from skiso.text._shared import clone_sharing_model
from skiso.transforms._quantizer import check_codes, codes_of, last_quantizer


class _FitTransformUnlessPairs:
    """Outside ``TransformerMixin``, whose wrapping of methods would drop the condition."""

    @available_if(lambda self: self.task not in NAMES or self._rows() == "samples")
    def fit_transform(
        self: Any, X: Any, y: Any = None, language: Any = None, groups: Any = None
    ) -> NDArray[Any]:
        """``fit``, then ``transform``. Absent for pair tasks, which transform single samples."""
        return self.fit(X, y, language, groups).transform(X, language)


class AutoCorrector(_FitTransformUnlessPairs, TransformerMixin, TwoSided):
    """Run :func:`compare` in ``fit``, then apply the winner, or leave the vectors untouched.

    For clustering and classification it is a pipeline step. For the other tasks it fits on
    pairs, or on queries and a corpus, and transforms single samples, so it has no
    ``fit_transform``. With ``max_bytes`` it also has ``encode`` and ``decode``, and ``transform``
    gives decoded codes.

    Parameters
    ----------
    task : {"search", "duplicates", "clustering", "classification", "sts", "retrieval"}
        What the vectors are for, which decides the score and the candidates.
    encoder, candidates, protocol, fit_on, fit_on_language, max_width, cv, metric, n_jobs, \
random_state, progress, query_prompt, document_prompt, k, precision, exclude, extra_candidates, \
savable, clusterer, unlabeled, max_bytes, hamming, rescore
        As in :func:`compare`.

    Attributes
    ----------
    best_name_ : str
        Without labels it is what ``compare`` advises, or else "no change", with a warning.
    comparison_ : Comparison
    transformer_, query_transformer_ : transformer or None
        The fitted winner, for ``transform`` and for ``transform_queries``.
    threshold_ : float
        For duplicates: a pair matches if the dot product of ``transform_queries`` of its first
        side and ``transform`` of its second is at least this. Only ``max_bytes`` sets them apart.

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import AllButTheTop, AutoCorrector
    >>> rng = np.random.default_rng(0)
    >>> y = rng.integers(2, size=200)
    >>> X = rng.normal(size=(200, 10)) + 2 * y[:, np.newaxis]
    >>> X[:, 0] += 30 * rng.normal(size=200)  # One loud, meaningless dimension.
    >>> AutoCorrector("clustering", candidates={"drop one": AllButTheTop(1)}).fit(X, y).best_name_
    'drop one'
    """

    __metadata_request__fit = {
        "language": True,
        "groups": True,
        "corpus": True,
        "corpus_language": True,
    }
    __metadata_request__transform = {"language": True}
    _saved = ("best_name_", "comparison_", "_kind", "_width")

    def __init__(
        self,
        task: str,
        *,
        encoder: Any = None,
        candidates: Any = None,
        protocol: str = "held-out",
        fit_on: Any = None,
        fit_on_language: Any = None,
        max_width: int | None = None,
        cv: Any = 5,
        metric: str | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        progress: bool = True,
        query_prompt: str | None = None,
        document_prompt: str | None = None,
        k: int | None = None,
        precision: float | None = None,
        exclude: Any = None,
        extra_candidates: Any = None,
        savable: bool = False,
        clusterer: Any = None,
        unlabeled: Any = None,
        max_bytes: int | None = None,
        hamming: bool = False,
        rescore: int | None = None,
    ) -> None:
        self.task = task
        self.encoder = encoder
        self.candidates = candidates
        self.protocol = protocol
        self.fit_on = fit_on
        self.fit_on_language = fit_on_language
        self.max_width = max_width
        self.cv = cv
        self.metric = metric
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress
        self.query_prompt = query_prompt
        self.document_prompt = document_prompt
        self.k = k
        self.precision = precision
        self.exclude = exclude
        self.extra_candidates = extra_candidates
        self.savable = savable
        self.clusterer = clusterer
        self.unlabeled = unlabeled
        self.max_bytes = max_bytes
        self.hamming = hamming
        self.rescore = rescore

    def fit(
        self,
        X: Any,
        y: Any = None,
        language: Any = None,
        groups: Any = None,
        *,
        corpus: Any = None,
        corpus_language: Any = None,
    ) -> Self:
        """Compare the candidates and fit the winner.

        Parameters
        ----------
        X, y, language, groups, corpus, corpus_language
            As in :func:`compare`.
        """
        data = {"language": language, "corpus": corpus, "corpus_language": corpus_language}
        comparison = compare(X, y, groups=groups, **data, **self.get_params(deep=False))
        if comparison.best_name is None:
            # Untouched vectors are a fair fallback only if they are what was asked for.
            if self.max_width is not None or self.max_bytes is not None:
                raise ValueError(f"AutoCorrector has nothing to apply. {comparison.verdict}")
            warnings.warn(f"AutoCorrector changes nothing. {comparison.verdict}", stacklevel=2)
        elif comparison.metric is None:
            warnings.warn(f"AutoCorrector had no labels. {comparison.verdict}", stacklevel=2)
        samples = check_pairs(X)[0] if self._rows() == "pairs" else check_samples(X)
        self._kind, self._width = form_of(samples)
        if self._kind == "vectors":
            named = X if hasattr(X, "columns") and self._rows() != "pairs" else samples
            validate_data(self, named, skip_check_array=True)
        self.best_name_ = comparison.best_name or NO_CHANGE
        self.query_transformer_, self.transformer_ = comparison._fitted_sides
        self.comparison_ = comparison
        return self

    def transform(self, X: Any, language: Any = None) -> NDArray[Any]:
        """Apply the winner to single samples. For retrieval, these are the documents."""
        return self._apply("document", X, language)

    @available_if(lambda self: self.max_bytes is not None)
    def encode(self, X: Any, language: Any = None) -> NDArray[np.uint8]:
        """Return the bytes to store for each document: at most ``max_bytes``, as uint8.

        With ``hamming``, a query's bits are ``numpy.packbits(transform_queries(X) > 0, axis=1)``.
        """
        samples = self._check(X)
        return codes_of(self.transformer_, samples, check_language(language, len(samples)))

    @available_if(lambda self: self.max_bytes is not None)
    def decode(self, codes: Any) -> NDArray[Any]:
        """Return the vectors that codes stand for. Rank them by dot product with the queries.

        Parameters
        ----------
        codes : uint8 array of shape (n, bytes per vector)
            What ``encode`` gave.
        """
        check_is_fitted(self)
        if quantizer := last_quantizer(self.transformer_):
            return quantizer.decode(codes)
        n_bytes = self.comparison_.to_frame()["bytes"][self.best_name_]
        return check_codes(codes, n_bytes).copy().view("<f4")

    @property
    def threshold_(self) -> float:
        if (threshold := self.comparison_.threshold) is None:
            raise AttributeError(f"There is no threshold for this fit. {self.comparison_.verdict}")
        return threshold

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The input's names if it is untouched, else "autocorrector0" and so on."""
        check_is_fitted(self)
        if self._kind == "vectors" and self.best_name_ == NO_CHANGE:
            return input_names(self, input_features)
        return numbered_names(self, self.comparison_.to_frame().loc[self.best_name_, "width"])

    def __sklearn_clone__(self) -> Self:
        if isinstance(self.encoder, TextEncoder):
            return super().__sklearn_clone__()
        # A plain clone would copy a loaded model, and would unfit a fitted encoder.
        return clone_sharing_model(self, "encoder")

    @classmethod
    def _upgrade(cls, state: dict[str, Any], version: int) -> None:
        if version == 1 and "_input" in state:  # A phrase such as "token vectors of width 6".
            kind, _, width = state.pop("_input").partition(" of width ")
            state["_kind"] = "tokens" if kind == "token vectors" else kind
            state["_width"] = int(width) if width else None

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._upgrade(state, 1)  # An older pickle also lacks the newer parameters.
        super().__setstate__(vars(AutoCorrector(state["task"])) | state)

    def _rows(self) -> str:
        return task_class(self.task).rows

    def _check(self, X: Any) -> Samples:
        check_is_fitted(self)
        samples = check_samples(X)
        if form_of(samples) != (self._kind, self._width):
            raise ValueError(
                f"AutoCorrector transforms single samples like those that it was fitted on, "
                f"{describe_form(self._kind, self._width)}, but X holds {describe(samples)}."
            )
        if hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=False, skip_check_array=True)
        return samples

    def _apply(self, side: Side, X: Any, language: Any) -> NDArray[Any]:
        samples = self._check(X)
        vectors = super()._apply(side, samples, language)
        return vectors.astype(working_dtype(vectors.dtype), copy=vectors is samples)
