import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skiso import IsotropicEncoder, RetrievalScorer, TextEncoder
from skiso.datasets import load_sample
from tests.helpers import MBERT, MINILM

TEXTS = load_sample().texts[:60]


def test_recipe_v1_with_one_language_matches_plain_numpy():
    """A released recipe never changes: this spells it out."""
    tokens = TextEncoder(MINILM, output="tokens", layers=range(1, 7)).transform(TEXTS)
    vectors = tokens.vectors.astype(float)
    within = vectors - pd.DataFrame(vectors).groupby(tokens.words).transform("mean").to_numpy()
    total, noise = np.cov(vectors.T, ddof=0), within.T @ within
    share = 0.75 * min((len(vectors) - len(set(tokens.words))) / 384, 1)
    mixed = (1 - share) * total + share * noise * np.trace(total) / np.trace(noise)
    values, axes = np.linalg.eigh(mixed)
    whitened = vectors @ axes / np.sqrt(values + values.mean()) @ axes.T
    words = tokens.words.tolist()
    weights = np.array(
        [len(w.replace("##", "")) ** 0.5 / (0.01 + words.count(w) / len(words)) for w in words]
    )
    texts = np.split(np.arange(len(words)), np.cumsum(tokens.lengths)[:-1])
    pooled = np.array([np.average(whitened[rows], 0, weights[rows]) for rows in texts])
    result = IsotropicEncoder(MINILM).fit_transform(TEXTS)
    assert result.dtype == np.float32
    assert_allclose(result, pooled - pooled.mean(axis=0), atol=1e-4)


def test_it_finds_translations_far_better_than_raw_mbert():
    pairs = list(zip(load_sample("es").texts, load_sample("en").texts, strict=True))
    mixed = load_sample(("es", "en"))
    encoder = IsotropicEncoder(MBERT).fit(mixed.texts, language=mixed.language.ravel())
    layers = encoder.pipeline_[0]
    raw = np.stack(
        [[t.mean(axis=0) for t in layers.transform(side)] for side in zip(*pairs, strict=True)], 1
    )
    before = RetrievalScorer()(None, raw)
    assert RetrievalScorer()(encoder, pairs, language=("es", "en")) > before + 0.05

    # Without labels, or with an unseen one, each text takes the nearest fitted language.
    expected = encoder.transform(mixed.texts[:20], language=mixed.language[:10].ravel())
    for language in None, "gl":
        assert_allclose(encoder.transform(mixed.texts[:20], language=language), expected, atol=1e-5)


def test_clone_pickle_and_output(model):
    assert clone(IsotropicEncoder(model)).model is model
    fitted = IsotropicEncoder(MINILM).set_output(transform="pandas").fit(TEXTS)
    restored = pickle.loads(pickle.dumps(fitted))
    assert len(pickle.dumps(fitted)) < 5e6
    assert_allclose(restored.transform(["", "New."]), fitted.transform(["", "New."]))
    assert np.isfinite(restored.transform([""])).all(axis=None)
    assert restored.transform(["New."]).columns[0] == "isotropicencoder0"
    with pytest.raises(NotFittedError):
        clone(fitted).transform(TEXTS)


def test_bad_input():
    with pytest.raises(ValueError, match="recipe must be one of 'v1'"):
        IsotropicEncoder(MINILM, recipe="v0").fit(TEXTS)
    with pytest.raises(TypeError, match="single string"):
        IsotropicEncoder(MINILM).fit("a text")
    with pytest.warns(UserWarning, match="fewer than min_rows"):
        IsotropicEncoder(MINILM).fit(TEXTS[:3])
