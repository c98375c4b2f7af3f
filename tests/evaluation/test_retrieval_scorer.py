import pickle
import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, ndcg_score

from skiso import AllButTheTop, PairSimilarity, PerLanguage, RetrievalScorer, TextEncoder
from tests.helpers import MINILM, cosine_matrix


def collection(seed):
    """Queries with one to several relevant documents, some shared, and 50 unjudged ones."""
    rng = np.random.default_rng(seed)
    queries, documents = rng.normal(size=(150, 4)), rng.normal(size=(250, 4)) + 0.3
    relevant = cosine_matrix(queries, documents) + 0.1 * rng.normal(size=(150, 250)) > 1.02
    relevant[np.arange(150), np.arange(150)] = True
    relevant[:, 200:] = False
    links = rng.permutation(np.argwhere(relevant))
    pairs = np.stack([queries[links[:, 0]], documents[links[:, 1]]], axis=1)
    return pairs, queries, documents, relevant


@pytest.mark.parametrize("similarity", ["cosine", "csls"])
@pytest.mark.parametrize("seed", range(2))
def test_matches_scikit_learn_on_the_full_matrix(similarity, seed, small_blocks):
    pairs, queries, documents, relevant = collection(seed)
    scores = cosine_matrix(queries, documents)
    if similarity == "csls":
        of_query = np.sort(scores, axis=1)[:, -10:].mean(axis=1, keepdims=True)
        scores = 2 * scores - of_query - np.sort(scores, axis=0)[-10:].mean(axis=0)
    expected = {
        ("top1", None): relevant[np.arange(150), scores.argmax(axis=1)].mean(),
        ("ndcg", None): ndcg_score(relevant, scores),
        ("ndcg", 3): ndcg_score(relevant, scores, k=3),
        ("map", None): average_precision_score(relevant, scores, average="samples"),
    }
    expected["map", 1] = expected["top1", None]
    for (metric, k), value in expected.items():
        scorer = RetrievalScorer(metric, corpus=documents, k=k, similarity=similarity)
        twice = np.concatenate([pairs, pairs[:9]])
        assert pickle.loads(pickle.dumps(scorer))(None, twice) == pytest.approx(value)


def test_collapsed_vectors_score_as_chance():
    class Collapse:
        def transform(self, X):
            return np.zeros_like(X)

    pairs = np.random.default_rng(0).normal(size=(9, 2, 3))
    assert RetrievalScorer()(Collapse(), pairs) == pytest.approx(1 / 9)


def test_texts_with_a_prompt_for_queries():
    pairs = [
        ("cats", "The kitten purrs."),
        ("cats", "A tabby naps."),
        ("rising taxes", "Taxes are rising."),
    ]
    sides = PairSimilarity(TextEncoder(MINILM), query_transformer=TextEncoder(MINILM, prompt="on "))
    assert RetrievalScorer("map")(sides.fit(pairs), pairs) == 1
    assert RetrievalScorer(corpus=["on cats"])(sides, pairs) == 0.5


def test_each_side_is_centred_on_its_own():
    X = np.random.default_rng(0).normal(size=(100, 8))
    pairs = np.stack([X + 9, X - 4], axis=1)
    sides = PairSimilarity(AllButTheTop(0), query_transformer=AllButTheTop(0)).fit(pairs)
    assert RetrievalScorer()(None, pairs) < 0.5
    assert RetrievalScorer()(sides, pairs) == 1

    fitted = PairSimilarity(PerLanguage()).fit(pairs, language=("es", "en"))
    copies = {"corpus": X[:10] * 1.0001 + 9, "corpus_language": "es"}
    assert (
        RetrievalScorer(**copies)(fitted, pairs + np.array([[0], [0.01]]), language=("es", "en"))
        == 0.9
    )
    assert RetrievalScorer(corpus=X[:10] + 9)(fitted, pairs, language=("es", "en")) == 1
    with pytest.raises(ValueError, match="set corpus_language"):
        RetrievalScorer(corpus=X)(fitted, pairs, language=["es", "en"] * 50)


def test_memory_is_far_below_a_full_matrix():
    pairs = np.random.default_rng(0).normal(size=(20_000, 2, 4)).astype(np.float32)
    tracemalloc.start()
    try:
        RetrievalScorer()(None, pairs)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * 20_000**2 / 8


def test_misuse():
    pairs = collection(0)[0]
    with pytest.raises(ValueError, match="metric must be one of"):
        RetrievalScorer("mrr")
    with pytest.raises(ValueError, match="corpus holds texts"):
        RetrievalScorer(corpus=["a text"])(None, pairs)
    with pytest.raises(TypeError, match="corpus is a single string"):
        RetrievalScorer(corpus="a text")(None, pairs)
    with pytest.raises(ValueError, match="at least 2 distinct documents"):
        RetrievalScorer()(None, pairs[:1])
