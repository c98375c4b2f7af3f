"""Ranking, against trec_eval and against every order that ties allow."""

import itertools

import numpy as np
import pytest
import pytrec_eval
from numpy.testing import assert_allclose
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from skiso._core.relevance import check_relevance
from skiso.datasets import fetch_nfcorpus
from skiso.metrics._ranking import Ranks
from tests.helpers import needs_data


def trec(grades, scores):
    """Each query's scores by (metric, k). trec_eval has no cut-off for the reciprocal rank."""
    judged, run = (
        {str(q): {str(d): kind(row[d]) for d in np.flatnonzero(row)} for q, row in enumerate(rows)}
        for rows, kind in ((grades, int), (1 + scores.argsort().argsort(), float))
    )
    names = {("ndcg", None): "ndcg", ("map", None): "map", ("mrr", None): "recip_rank"}
    for k in 3, 10:
        names |= {("ndcg", k): f"ndcg_cut_{k}", ("map", k): f"map_cut_{k}"}
        names["recall", k] = f"recall_{k}"
    found = pytrec_eval.RelevanceEvaluator(judged, {*names.values()}).evaluate(run)
    result = {key: np.array([found[q][name] for q in judged]) for key, name in names.items()}
    reciprocal = result["mrr", None]
    return result | {("mrr", 3): reciprocal * (reciprocal > 0.3), ("top1", None): reciprocal == 1}


@needs_data
def test_each_query_of_nfcorpus_scores_as_in_trec_eval(small_blocks):
    data = fetch_nfcorpus("test")
    encoder = make_pipeline(TfidfVectorizer(), TruncatedSVD(48, random_state=0)).fit(data.corpus)
    rng = np.random.default_rng(0)  # Noise parts equal texts, and queries of unknown words.
    queries, documents = (
        normalize(encoder.transform(texts) + 1e-3 * rng.normal(size=(len(texts), 48)))
        for texts in (data.queries, data.corpus)
    )
    ranks = Ranks.of(
        queries, documents.__getitem__, 3633, check_relevance(data.relevance, 323, 3633)
    )
    for (metric, k), expected in trec(data.relevance.toarray(), queries @ documents.T).items():
        untied = np.bincount(ranks.links.query, (ranks.tied > 1) & (ranks.ahead < (k or 3633))) == 0
        assert untied.sum() > (320 if k else 240)
        assert_allclose(ranks.scores(metric, k)[untied], expected[untied], atol=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_ties_count_as_the_average_over_their_orders(seed):
    rng = np.random.default_rng(seed)
    levels, grades = rng.integers(3, size=6) / 4, rng.permutation([2, 1, seed % 3, 0, 0, 0])
    orders = np.array(list(itertools.permutations(range(6))))
    links = check_relevance([dict(enumerate(grades))], 1, 6)
    ranks = Ranks.of(np.ones((1, 1)), levels[:, None].__getitem__, 6, links)
    for (metric, k), each in trec(np.tile(grades, (720, 1)), levels + orders / 100).items():
        assert ranks.scores(metric, k) == pytest.approx(each.mean()), (metric, k)
