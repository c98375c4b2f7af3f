"""What diagnose rests on: its measures' ranges on tuned encoders, and the remedies that it names.

The remedies here need no labels. Those that do are measured in tuned.py and compression.py, and
those for untuned encoders in selection.py and quality.py.
"""

import itertools

import numpy as np
import pandas as pd
import sets
from common import parser, show
from sklearn.preprocessing import normalize
from tuned import TOPICS

import skiso

CASES = list(itertools.product(["nl2bash", "NFCorpus", "Cranfield"], sets.MODELS))


def remedies(name: str, model: str) -> dict[str, float]:
    """Points of nDCG@10 that each gains on the test queries."""
    train, test, corpus = sets.search(name, model)

    def score(queries: np.ndarray, documents: np.ndarray) -> float:
        found = sets.top_ten(normalize(queries), normalize(documents))
        return sets.ndcg(test.relevance, found).mean()

    raw, signs = score(test.queries, corpus), score(np.sign(test.queries), np.sign(corpus))
    rotator = skiso.Rotator(random_state=0).fit(corpus)
    centre = skiso.AllButTheTop(0).fit(corpus)
    adapter = skiso.CorpusAdapter().fit(train.queries, corpus=corpus)
    return {
        "centre": score(*map(centre.transform, (test.queries, corpus))) - raw,
        "centre each side": (
            score(test.queries - train.queries.mean(axis=0), centre.transform(corpus)) - raw
        ),
        "CorpusAdapter, no judgements": (
            score(adapter.transform_queries(test.queries), adapter.transform(corpus)) - raw
        ),
        "Rotator, over plain sign bits": (
            score(*(np.sign(rotator.transform(own)) for own in (test.queries, corpus))) - signs
        ),
    }


def measures() -> pd.DataFrame:
    found = {}
    for case in CASES:
        train, _, corpus = sets.search(*case)
        found[", ".join(case)] = skiso.diagnose(corpus, queries=train.queries).measures
    for case in TOPICS:
        found[", ".join(case)] = skiso.diagnose(sets.topics(*case)[0]).measures
    table = pd.DataFrame(found).map(lambda own: len(own) if isinstance(own, list) else own)
    return table.astype(float)


if __name__ == "__main__":
    parser(__doc__).parse_args()
    gains = pd.DataFrame({", ".join(case): remedies(*case) for case in CASES})
    show("Points of nDCG@10 gained without labels", gains.assign(mean=gains.mean(axis=1)), 1)
    table = measures()
    show("Measures", table.assign(lowest=table.min(axis=1), highest=table.max(axis=1)), 3)
