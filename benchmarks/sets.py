"""The data on which tuned encoders are measured, as texts and as vectors."""

import functools
import os
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import CACHE
from scipy import sparse
from sklearn.metrics import ndcg_score
from sklearn.preprocessing import normalize
from sklearn.utils import Bunch

import skiso
from skiso import datasets

# Each model's name, and its prompts for queries and for documents.
MODELS = {
    "MiniLM": ("sentence-transformers/all-MiniLM-L6-v2", None, None),
    "e5": ("intfloat/e5-small-v2", "query: ", "passage: "),
}
MAX_LENGTH = 128

warnings.simplefilter("ignore", skiso.exceptions.TruncationWarning)


def local(name: str) -> Path:
    """Cranfield, the medical pairs and two sets of topics state no licence, and have no fetcher."""
    path = Path(os.environ.get("SKISO_DATA", ".")) / name
    if not path.is_file():
        raise SystemExit(f"{path} is missing. docs/datasets.md says where to get it.")
    return path


def encode(model: str, texts: list[str], *, documents: bool = False) -> np.ndarray:
    name, *prompts = MODELS[model]
    options = {"prompt": prompts[documents], "max_length": MAX_LENGTH, "cache_dir": CACHE}
    return skiso.TextEncoder(name, **options).transform(texts)


def cranfield(split: str, first: int = 2) -> Bunch:
    """Judgements number the queries by position. Every third, from ``first``, is the test."""

    def field(file: str, tag: str) -> list[str]:
        found = re.findall(f"<{tag}>(.*?)</{tag}>", local(f"search/{file}").read_text(), re.S)
        return [" ".join(own.split()) for own in found]

    titles, texts = (field("cran.all.1400.xml", tag) for tag in ("title", "text"))
    query, _, document, grade = np.loadtxt(local("search/cranqrel.trec.txt"), dtype=int).T
    relevance = sparse.csr_array((1.0 * (grade > 0), (query - 1, document - 1)), (225, 1400))
    rows = np.flatnonzero((np.arange(225) % 3 == first) == (split == "test"))
    return Bunch(
        queries=np.array(field("cran.qry.xml", "title"))[rows].tolist(),
        corpus=[f"{title} {text}".strip() for title, text in zip(titles, texts, strict=True)],
        relevance=relevance[rows],
    )


def dbpedia(split: str) -> Bunch:
    """General knowledge: an abstract's first third finds the rest. The test is on other classes."""
    data = datasets.fetch_dbpedia()
    chosen = np.random.default_rng(0).permutation(len(data.texts))[:3000]
    words = [data.texts[row].split() for row in chosen]
    rows = np.flatnonzero(
        (pd.factorize(data.labels, sort=True)[0][chosen] < 7) == (split == "test")
    )
    return Bunch(
        queries=[" ".join(words[row][: len(words[row]) // 3]) for row in rows],
        corpus=[" ".join(own[len(own) // 3 :]) for own in words],
        relevance=sparse.eye_array(3000, format="csr")[rows],
    )


SEARCH = {
    "nl2bash": datasets.fetch_nl2bash,
    "NFCorpus": datasets.fetch_nfcorpus,
    "Cranfield": cranfield,
    "Cranfield II": functools.partial(cranfield, first=0),
    "DBpedia": dbpedia,
}


def search(name: str, model: str) -> tuple[Bunch, Bunch, np.ndarray]:
    """The training queries, the test queries and the corpus, as vectors."""
    train, test = map(SEARCH[name], ("train", "test"))
    for split in train, test:
        split.queries = encode(model, split.queries)
    return train, test, encode(model, train.corpus, documents=True)


def ndcg(relevance: sparse.csr_array, found: np.ndarray) -> np.ndarray:
    """Each query's nDCG@10 times 100, from its ten results. It shares no code with skiso."""
    grades, discount = relevance.toarray(), 1 / np.log2(np.arange(2, 12))
    best = -np.sort(-grades, axis=1)[:, :10]
    return 100 * (np.take_along_axis(grades, found, axis=1) @ discount) / (best @ discount)


def tied_ndcg(relevance: sparse.csr_array, scores: np.ndarray) -> float:
    """The mean nDCG@10 times 100 by scikit-learn, with ties averaged over their orders."""
    return 100 * ndcg_score(relevance.toarray(), scores.round(5), k=10)


def top_ten(queries: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """By dot product. Ties fall at random."""
    order = np.random.default_rng(0).permutation(len(documents))
    scores = queries @ documents[order].T
    top = np.argpartition(-scores, 10, axis=1)[:, :10]
    ranked = np.argsort(-np.take_along_axis(scores, top, axis=1), axis=1)
    return order[np.take_along_axis(top, ranked, axis=1)]


def topics(name: str, model: str) -> tuple[np.ndarray, np.ndarray]:
    """4,000 random texts' vectors and classes. Settings were chosen on the next 4,000."""
    if name == "BANKING77":
        data = datasets.fetch_banking77()
        texts, labels = data.texts, data.labels
    else:
        texts, labels = (
            local(f"topics/{name}{end}.txt")
            .read_text(encoding="utf-8")
            .removesuffix("\n")
            .split("\n")
            for end in ("", "_gnd")
        )
    rows = np.random.default_rng(0).permutation(len(texts))[:4000]
    vectors = normalize(encode(model, [texts[row] for row in rows]))
    return vectors, pd.factorize(np.asarray(labels)[rows])[0]


def medical_pairs(model: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of vectors, whether each matches, and one of four folds, by the first question."""
    table = pd.read_csv(local("duplicates/mqp.csv"), header=None)
    pairs = np.stack([encode(model, table[side].tolist()) for side in (1, 2)], axis=1)
    return pairs, table[3].to_numpy(), pd.factorize(table[1])[0] % 4
