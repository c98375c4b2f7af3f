"""Texts in, corrected sentence vectors out."""

import os
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skiso._core.base import Saved
from skiso._core.compose import Side, Step, Wrapper, apply, fit_copy
from skiso._core.labels import check_language
from skiso._core.names import numbered_names
from skiso._core.params import check_choice
from skiso._core.texts import check_texts
from skiso.text._encoder import TextEncoder
from skiso.text._pooler import TokenPooler
from skiso.text._sampling import draw_texts
from skiso.text._shared import clone_sharing_model, text_input_tags
from skiso.transforms import MatchedWhitener, PerLanguage

_UNDETERMINED = "und"  # The ISO 639 code.
_TEXTS_PER_LANGUAGE = 5000


def recipe_v1(encoder: TextEncoder) -> Pipeline:
    """Released recipes never change; a better one gets a new name."""
    whitener = MatchedWhitener(0.75, regularization=1.0, random_state=0)
    return make_pipeline(
        encoder.set_params(output="tokens", layers="mean", special_tokens="drop"),
        TokenPooler(whitener, weighting="sif+length", max_tokens=200_000, random_state=0),
        PerLanguage(on_missing="nearest", min_rows=10),
    )


_RECIPES = {"v1": recipe_v1}


class IsotropicEncoder(Saved, Wrapper, TransformerMixin, BaseEstimator):
    """Sentence vectors from an untuned encoder such as mBERT, corrected without labels.

    Recipe "v1" takes each token's mean over all layers, applies
    :class:`MatchedWhitener`, averages the tokens with more weight on rare and long
    ones, and centres each language. Fit it on a few hundred texts or more per language,
    like those that it will encode. They need not be translations. So that its time and memory
    are bounded, ``fit`` uses a random 5,000 texts per language, and 200,000 of their tokens.

    Encoders tuned for sentence similarity, such as those of sentence-transformers, usually
    need less than this, or nothing. :func:`compare` tells you on your own task.

    Parameters
    ----------
    model : str, path or SentenceTransformer
        A hub name, a folder or a loaded model.
    recipe : {"v1"}, default="v1"
        A released recipe never changes.
    revision, max_length, batch_size, device, dtype, cache_dir, progress, trust_remote_code
        As in :class:`TextEncoder`.

    Attributes
    ----------
    pipeline_ : Pipeline
        The fitted recipe, made of skiso's public parts.

    Examples
    --------
    >>> from skiso import IsotropicEncoder
    >>> from skiso.datasets import load_sample
    >>> sample = load_sample(("es", "en"))
    >>> encoder = IsotropicEncoder("google-bert/bert-base-multilingual-cased")
    >>> encoder = encoder.fit(sample.texts, language=sample.language.ravel())
    >>> encoder.transform(["Mañana lloverá."], language="es").shape
    (1, 768)
    """

    __metadata_request__fit = {"language": True}
    __metadata_request__transform = {"language": True}
    _saved = ("pipeline_",)

    def __init__(
        self,
        model: Any,
        *,
        recipe: str = "v1",
        revision: str | None = None,
        max_length: int | None = None,
        batch_size: int = 32,
        device: str | None = None,
        dtype: str | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        progress: bool = True,
        trust_remote_code: bool = False,
    ) -> None:
        self.model = model
        self.recipe = recipe
        self.revision = revision
        self.max_length = max_length
        self.batch_size = batch_size
        self.device = device
        self.dtype = dtype
        self.cache_dir = cache_dir
        self.progress = progress
        self.trust_remote_code = trust_remote_code

    def fit(self, X: Any, y: Any = None, language: Any = None) -> Self:
        """Fit the recipe.

        Parameters
        ----------
        X : list, array, Series or one-column frame of n strings
        y : ignored
        language : str or array-like of shape (n,), optional
            Without it all texts are treated as one language, which gives up much of the
            gain across languages.
        """
        check_choice("recipe", self.recipe, _RECIPES)
        texts = check_texts(X)
        settings = self.get_params(deep=False)
        recipe = _RECIPES[settings.pop("recipe")](TextEncoder(**settings))
        labels = check_language(_UNDETERMINED if language is None else language, len(texts))
        assert labels is not None
        budget = _TEXTS_PER_LANGUAGE * len(set(labels))
        rows = draw_texts(np.ones(len(texts), dtype=np.intp), labels, budget, random_state=0)
        self.pipeline_: Pipeline = fit_copy(recipe, [texts[row] for row in rows], labels[rows])
        return self

    def transform(self, X: Any, language: Any = None) -> NDArray[Any]:
        """Encode texts. One with no label, or an unseen one, takes the nearest fitted language."""
        check_is_fitted(self)
        texts = check_texts(X)
        return apply(self.pipeline_, texts, check_language(language, len(texts)))

    def fit_transform(self, X: Any, y: Any = None, language: Any = None) -> NDArray[Any]:
        """``fit``, then ``transform``, both with ``language``."""
        return self.fit(X, y, language).transform(X, language)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output columns "isotropicencoder0", "isotropicencoder1" and so on."""
        check_is_fitted(self)
        return numbered_names(self, self.pipeline_[-1].n_features_in_)

    def _inner(self, side: Side) -> Step:
        return self.pipeline_

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(vars(IsotropicEncoder(None)) | state)  # Older pickles lack some.

    def __sklearn_clone__(self) -> Self:
        return clone_sharing_model(self)

    def __sklearn_tags__(self) -> Tags:
        return text_input_tags(super().__sklearn_tags__())
