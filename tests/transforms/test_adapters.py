import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special
from scipy.linalg import fractional_matrix_power as power
from sklearn.base import clone
from sklearn.metrics import ndcg_score
from sklearn.preprocessing import normalize
from sklearn.utils import estimator_checks

from skiso import CorpusAdapter, PairAdapter
from skiso.transforms._contrastive import gradient
from tests.helpers import cosine_matrix, graded_pairs, search_data

QUERIES, GRADES, CORPUS = search_data()
PAIRS = np.stack([QUERIES[GRADES.nonzero()[0]], CORPUS[GRADES.nonzero()[1]]], axis=1)


def cosines(adapter, queries, corpus):
    return cosine_matrix(adapter.transform_queries(queries), adapter.transform(corpus))


def root(scatter, ridge, exponent):
    return power(
        scatter + ridge * np.trace(scatter) / len(scatter) * np.eye(len(scatter)), exponent
    )


@pytest.mark.parametrize("estimator", [PairAdapter(), CorpusAdapter(PairAdapter())], ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "get_params_invariance",
        "set_params",
        "estimator_cloneable",
        "estimator_repr",
    ],
)
def test_the_scikit_learn_checks_that_fit_on_nothing(estimator, check):
    getattr(estimator_checks, f"check_{check}")("adapter", estimator)


def test_the_closed_form_weighs_each_query_the_same(small_blocks):
    means = PAIRS.mean(axis=0)
    differences = normalize(PAIRS[:, 0] - means[0]) - normalize(PAIRS[:, 1] - means[1])
    query = GRADES.nonzero()[0]
    matrix = root(differences.T / np.bincount(query)[query] @ differences, 0.3, -1 / 2)
    expected = cosine_matrix((QUERIES - means[0]) @ matrix, (CORPUS - means[1]) @ matrix)
    fitted = pickle.loads(pickle.dumps(PairAdapter(regularization=0.3).fit(PAIRS)))
    assert_allclose(cosines(fitted, QUERIES, CORPUS), expected, atol=1e-5)


def test_pairs_that_do_not_match_stretch_the_map_and_make_it_symmetric():
    pairs, gold = graded_pairs(400)
    y, centred = gold > 0.6, pairs - pairs.mean(axis=(0, 1))
    differences = normalize(centred[:, 0]) - normalize(centred[:, 1])
    matrix = root(differences[y].T @ differences[y], 3, -1 / 2)
    others = differences[~y] @ matrix
    matrix = matrix @ root(others.T @ others, 0.3 * 16 / len(others), 1 / 2)
    fitted = PairAdapter().fit(pairs, np.where(y, "yes", "no"))
    assert fitted.query_transformer_ is fitted.transformer_
    assert_allclose(
        cosines(fitted, *pairs.swapaxes(0, 1)),
        cosine_matrix(*(centred @ matrix).swapaxes(0, 1)),
        atol=1e-5,
    )


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    maps, nudge, wanted = *rng.normal(size=(2, 2, 16, 5)), normalize(GRADES.toarray(), "l1")

    def loss(maps):
        scores = cosine_matrix(QUERIES @ maps[0], CORPUS @ maps[1]) / 0.07
        return -(wanted * special.log_softmax(scores, axis=1)).sum()

    slope = (loss(maps + 1e-6 * nudge) - loss(maps - 1e-6 * nudge)) / 2e-6
    assert (gradient(maps, QUERIES, CORPUS, wanted) * nudge).sum() == pytest.approx(slope)


@pytest.mark.parametrize("width", [None, 12])
def test_contrastive_training_learns_what_no_shared_map_can(width):
    rng = np.random.default_rng(0)
    documents = rng.normal(size=(900, 16)).astype(np.float32)
    twist = np.eye(16) + 0.22 * rng.normal(size=(16, 16))
    pairs = np.stack(
        [documents @ twist + 0.5 * rng.normal(size=(900, 16)), documents], axis=1
    ).astype("f4")
    closed, trained = (
        PairAdapter(width, method=own).fit(pairs[:600]) for own in ("closed-form", "contrastive")
    )
    before, after = (
        ndcg_score(np.eye(300), cosines(own, *pairs[600:].swapaxes(0, 1)))
        for own in (closed, trained)
    )
    assert 1 - after < (1 - before) / 2
    output = trained.transform(documents)
    assert (output.dtype, output.shape[1], trained.n_steps_ > 0) == (np.float32, width or 16, True)


def test_strengths_are_chosen_on_held_out_queries():
    loud, plain = (search_data(250, nuisance=own) for own in (6, 0))
    fitted = [
        PairAdapter().fit(np.stack([queries, corpus[grades.argmax(axis=1)]], axis=1))
        for queries, grades, corpus in (loud, plain)
    ]
    assert fitted[0].regularization_ < fitted[1].regularization_
    same = np.stack([CORPUS, CORPUS], axis=1)  # Perfect already, so training can only stop.
    assert PairAdapter(method="contrastive").fit(same).n_steps_ == 0


@pytest.mark.parametrize("method", ["closed-form", "contrastive"])
def test_few_pairs_give_a_finite_map_or_a_reason(method):
    adapter = PairAdapter(method=method)
    for pairs, y in (PAIRS[:1], None), (PAIRS[:3], [1, 0, 1]), (PAIRS[:12], np.arange(12)):
        assert np.linalg.matrix_rank(clone(adapter).fit(pairs, y).transform(CORPUS)) == 16
    for pairs, y, message in [
        (PAIRS, np.zeros(len(PAIRS)), "at least one matching pair"),
        ([("a", "b")], None, "needs vectors, got texts"),
        (CORPUS, None, "Expected pairs"),
    ]:
        with pytest.raises(ValueError, match=message):
            adapter.fit(pairs, y)


def test_hubs_are_marked_down_alike_by_dot_product_and_distance():
    new = search_data(seed=1)[2]
    fitted = CorpusAdapter().fit(QUERIES, corpus=CORPUS)
    plain = cosine_matrix(QUERIES - QUERIES.mean(axis=0), new - CORPUS.mean(axis=0))
    expected = plain - 0.5 * np.sort(plain, axis=0)[-8:].mean(axis=0)
    documents = fitted.transform(new)
    scores = 2**0.5 * fitted.transform_queries(QUERIES) @ documents.T
    assert_allclose(scores - scores.mean(), expected - expected.mean(), atol=1e-9)
    assert_allclose(np.linalg.norm(documents, axis=1), 1)
    assert_allclose(
        np.linalg.norm(fitted.transform(np.tile(CORPUS.mean(axis=0), (2, 1))), axis=1), 1
    )


def recurring(n_judged, seed):
    """Each of the first documents has queries that miss it in a way of its own."""
    corpus, miss = np.random.default_rng(0).normal(size=(2, 200, 24))
    relevant = np.arange(600) % n_judged
    noise = np.random.default_rng(seed).normal(size=(600, 24))
    return (corpus + 1.2 * miss)[relevant] + noise, relevant, corpus


def test_judged_documents_move_in_any_order_and_precision():
    queries, relevant, corpus = recurring(200, seed=1)
    fitted = CorpusAdapter().fit(queries, relevance=relevant, corpus=corpus)
    later = recurring(200, seed=2)[0]
    before, after = (
        ndcg_score(np.eye(200)[relevant], own, k=10)
        for own in (cosine_matrix(later, corpus), cosines(fitted, later, corpus))
    )
    assert after > before + 0.03
    assert fitted.step_ > 0
    assert_allclose(
        fitted.transform(corpus[::-3].astype("f2")), fitted.transform(corpus)[::-3], atol=2e-3
    )


def test_documents_without_a_query_are_not_crowded_out():
    queries, relevant, corpus = recurring(100, seed=1)
    later = recurring(200, seed=2)[0]
    for side in queries, later:
        side += 2 * np.sin(3 * side)  # Queries resemble each other more than they do documents.
    cold = np.flatnonzero(np.arange(600) % 200 >= 100)

    def score(**options):
        fitted = CorpusAdapter(hub_weight=0, **options).fit(queries, relevant, corpus=corpus)
        return ndcg_score(np.eye(200)[cold % 200], cosines(fitted, later[cold], corpus), k=10)

    assert score() > score(step=0) - 0.01


def test_without_a_gain_nothing_moves():
    queries, grades, corpus = search_data(250, nuisance=0)
    assert CorpusAdapter().fit(queries, grades.argmax(axis=1), corpus=corpus).step_ == 0
    with pytest.raises(ValueError, match="at least one matching pair"):
        CorpusAdapter(PairAdapter()).fit(queries, corpus=corpus)
    with pytest.raises(ValueError, match="step, if not 'auto', must be"):
        CorpusAdapter(step=-1).fit(queries, corpus=corpus)


def test_with_one_query_each_judged_documents_are_not_put_behind_the_others():
    rng = np.random.default_rng(1)
    corpus = rng.normal(size=(400, 32))
    queries, later = corpus + 2.5 * rng.normal(size=(2, 400, 32))

    def lead_of_the_judged(scores):
        judged, others = (
            ndcg_score(np.eye(400)[half], scores[half], k=10)
            for half in np.split(np.arange(400), 2)
        )
        return judged - others

    fitted = CorpusAdapter(hub_weight=0.75).fit(queries[:200], np.arange(200), corpus=corpus)
    assert fitted.step_ == 0
    assert lead_of_the_judged(cosines(fitted, later, corpus)) == pytest.approx(
        lead_of_the_judged(cosine_matrix(later, corpus)), abs=0.04
    )


def test_its_own_query_makes_no_hub_of_a_document():
    rng = np.random.default_rng(1)
    corpus = rng.normal(size=(60, 32))
    queries = corpus[:30] + 0.3 * rng.normal(size=(30, 32))
    fitted = CorpusAdapter(hub_weight=0.5, step=0).fit(queries, np.arange(30), corpus=corpus)
    plain = cosine_matrix(queries - queries.mean(axis=0), corpus - corpus.mean(axis=0))
    expected = plain - 0.5 * np.sort(plain * (1 - np.eye(30, 60)), axis=0)[-8:].mean(axis=0)
    scores = 2**0.5 * fitted.transform_queries(queries) @ fitted.transform(corpus).T
    assert_allclose(scores - scores.mean(), expected - expected.mean(), atol=1e-9)
