import numpy as np
import pytest

from skiso import STSScorer, TextEncoder, datasets
from tests.helpers import MINILM, needs_data


def share_with_the(texts):
    return np.mean([bool({"the", "is"} & set(text.lower().split())) for text in texts])


@needs_data
@pytest.mark.parametrize(
    "track", ["ar-ar", "ar-en", "es-es", "es-en", "es-en-wmt", "tr-en", "en-en"]
)
def test_sts17_columns_carry_the_right_language(track):
    data = datasets.fetch_sts17(track)
    assert data.pairs.shape == data.language.shape == (250, 2)
    assert (data.scores.shape, len(data.texts)) == ((250,), 500)
    assert sorted(data.language[0]) == sorted(track.split("-")[:2])
    for texts, language in zip(data.pairs.T, data.language[0], strict=True):
        assert (share_with_the(texts) > 0.3) == (language == "en")


@needs_data
@pytest.mark.parametrize(
    ("language", "size"),
    [("en", 4951), ("es", 3291), ("ar", 3233), ("tr", 2244), ("su", 346), ("sw", 449)],
)
def test_wikipedia(language, size):
    data = datasets.fetch_wikipedia(language)
    assert len(data.texts) == size
    assert data.language.tolist() == [language] * size


def test_unknown_names_list_the_choices():
    with pytest.raises(ValueError, match="'tr-en'"):
        datasets.fetch_sts17("fr-en")
    with pytest.raises(ValueError, match="'sw'"):
        datasets.fetch_wikipedia("fr")
    with pytest.raises(ValueError, match="'ar'"):
        datasets.load_sample(("en", "fr"))


def test_sample_is_parallel_and_distinct():
    samples = [datasets.load_sample(language) for language in ("en", "es", "tr", "ar")]
    assert len({text for sample in samples for text in sample.texts}) == 4 * 320
    assert np.unique(samples[0].topics, return_counts=True)[1].tolist() == [20] * 8
    assert (samples[0].scores.min(), samples[0].scores.max()) == (0, 5)
    mixed = datasets.load_sample(("ar", "en")).pairs
    assert mixed.T.tolist() == [samples[3].pairs[:, 0].tolist(), samples[0].pairs[:, 1].tolist()]


def test_sample_scores_agree_with_a_tuned_encoder():
    sample = datasets.load_sample()
    assert STSScorer()(TextEncoder(MINILM), sample.pairs, sample.scores) > 0.6


@needs_data
@pytest.mark.parametrize(
    ("fetch", "size", "n_classes", "word", "label"),
    [
        (datasets.fetch_ag_news, 8000, 4, "coach", "sports"),
        (datasets.fetch_ag_news, 8000, 4, "software", "science"),
        (datasets.fetch_classic3, 3891, 3, "patients", "med"),
        (datasets.fetch_classic3, 3891, 3, "supersonic", "cran"),
        (datasets.fetch_dbpedia, 12000, 14, "studio album", "album"),
        (datasets.fetch_dbpedia, 12000, 14, "moth of", "animal"),
    ],
)
def test_class_names_fit_their_texts(fetch, size, n_classes, word, label):
    data = fetch()
    assert (len(data.texts), len(set(data.labels))) == (size, n_classes)
    assert np.mean(data.labels[[word in text for text in data.texts]] == label) > 0.7


@needs_data
def test_stsb_and_tatoeba():
    mixed, english = datasets.fetch_stsb(("es", "en")), datasets.fetch_stsb()
    assert mixed.pairs.shape == (1379, 2)
    assert mixed.pairs[:, 1].tolist() == english.pairs[:, 1].tolist()
    assert share_with_the(mixed.pairs[:, 0]) < 0.05
    assert datasets.fetch_stsb("zh", split="dev").scores.shape == (1500,)
    for language in "ar", "de", "es", "sw", "tr":
        data = datasets.fetch_tatoeba(language)
        assert data.pairs.shape == (390 if language == "sw" else 1000, 2)
        assert share_with_the(data.pairs[:, 0]) < 0.01 < share_with_the(data.pairs[:, 1])


@needs_data
def test_search_sets_and_banking77():
    train, test = map(datasets.fetch_nl2bash, ("train", "test"))
    assert (len(train.corpus), len(train.queries) + len(test.queries)) == (10_624, 11_348)
    assert len(test.queries) == pytest.approx(11_348 / 5, rel=0.05)
    assert not set(train.relevance.indices) & set(test.relevance.indices)
    both = train if "Display cumulative CPU usage" in " ".join(train.queries) else test
    row = both.queries.index("(GNU specific) Display cumulative CPU usage over 5 seconds.")
    assert both.corpus[both.relevance[[row]].indices[0]].startswith("top -b -d 5 -n 2")
    nfcorpus = datasets.fetch_nfcorpus("test")
    assert (nfcorpus.relevance.shape, nfcorpus.relevance.nnz) == ((323, 3633), 12_334)
    banking = datasets.fetch_banking77("test")
    assert (len(banking.texts), len(set(banking.labels))) == (3080, 77)
