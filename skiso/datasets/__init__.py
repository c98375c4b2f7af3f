"""A bundled sample, and public data sets that are downloaded on first use."""

from skiso.datasets._pairs import fetch_sts17, fetch_stsb, fetch_tatoeba
from skiso.datasets._sample import load_sample
from skiso.datasets._texts import fetch_ag_news, fetch_classic3, fetch_dbpedia, fetch_wikipedia

__all__ = [
    "fetch_ag_news",
    "fetch_classic3",
    "fetch_dbpedia",
    "fetch_sts17",
    "fetch_stsb",
    "fetch_tatoeba",
    "fetch_wikipedia",
    "load_sample",
]
