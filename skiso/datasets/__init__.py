"""Readers of users' files, a bundled sample, and public data sets."""

from skiso.datasets._pairs import fetch_sts17, fetch_stsb, fetch_tatoeba
from skiso.datasets._read import read_pairs, read_texts, read_vectors
from skiso.datasets._sample import load_sample
from skiso.datasets._search import fetch_nfcorpus, fetch_nl2bash, read_search
from skiso.datasets._texts import (
    fetch_ag_news,
    fetch_banking77,
    fetch_classic3,
    fetch_dbpedia,
    fetch_wikipedia,
)

__all__ = [
    "fetch_ag_news",
    "fetch_banking77",
    "fetch_classic3",
    "fetch_dbpedia",
    "fetch_nfcorpus",
    "fetch_nl2bash",
    "fetch_sts17",
    "fetch_stsb",
    "fetch_tatoeba",
    "fetch_wikipedia",
    "load_sample",
    "read_pairs",
    "read_search",
    "read_texts",
    "read_vectors",
]
