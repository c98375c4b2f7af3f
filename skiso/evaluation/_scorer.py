"""What all scorers share: reading an estimator, and taking part in metadata routing."""

from typing import Any, NamedTuple

from sklearn.base import is_classifier, is_clusterer, is_regressor
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.validation import check_is_fitted

from skiso._core.compose import Sides, Step, chain, steps_of
from skiso._core.labels import Language, check_language
from skiso.evaluation._pair_similarity import PairSimilarity
from skiso.transforms._per_language import warn_if_guessing


class Scorer:
    """Called as ``scorer(estimator, X, y)``; greater is better; an undefined score raises."""

    def __call__(self, estimator: Any, X: Any, y: Any = None, *, language: Any = None) -> float:
        """Score a fitted estimator on ``X``. With ``estimator=None``, score vectors as they are."""
        warn_if_guessing(estimator, language)
        return self._score(_take_apart(estimator), X, y, language)

    def _score(self, parts: "Parts", X: Any, y: Any, language: Any) -> float:
        raise NotImplementedError

    def get_metadata_routing(self) -> MetadataRequest:
        """Request ``language`` from scikit-learn's metadata routing."""
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="language", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        # A search that is given weights asks this of each scorer in a dict.
        return False


class Parts(NamedTuple):
    """An estimator as the steps that make vectors, and the step that uses them, if any."""

    transformer: Step
    final: Any

    def sides(self) -> Sides:
        """The transformers of the first and second sides of pairs."""
        if not isinstance(self.final, PairSimilarity):
            return Sides.of(self.transformer)
        if self.transformer is not None:
            raise ValueError(
                "PairSimilarity comes after other steps. Put those inside it, as "
                "PairSimilarity(pipeline)."
            )
        check_is_fitted(self.final)
        return Sides(self.final.query_transformer_, self.final.transformer_)


def row_language(X: Any, language: Any) -> Language:
    """``check_language`` for input of any kind, which its transformer has yet to check."""
    if language is None:
        return None
    return check_language(language, X.shape[0] if hasattr(X, "shape") else len(X))


def _take_apart(estimator: Any) -> Parts:
    steps = steps_of(estimator)
    final = steps.pop() if steps and _uses_vectors(steps[-1]) else None
    return Parts(chain(steps), final)


def _uses_vectors(step: Any) -> bool:
    if isinstance(step, PairSimilarity) or not hasattr(step, "transform"):
        if not hasattr(step, "fit"):
            raise TypeError(f"A scorer's first argument is a fitted estimator, got {step!r:.60}.")
        return True
    # k-means has a transform too, but it gives distances, not the embedding.
    predicts = (is_clusterer, is_classifier, is_regressor)
    return hasattr(step, "__sklearn_tags__") and any(check(step) for check in predicts)
