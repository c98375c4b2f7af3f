import json
import re

import numpy as np
import pytest
from scipy import stats

import skiso
from skiso import Tokens, diagnose, metrics
from skiso.diagnostics._glossary import GLOSSARY
from tests.helpers import cone, cosine_matrix


def round_cloud(n_rows=1000, width=40):
    return np.random.default_rng(0).normal(size=(n_rows, width))


def said(diagnosis):
    return " ".join(diagnosis.findings)


def test_measures_match_references(small_blocks):
    X = cone(400, offset=0.3)
    measures = diagnose(X).measures
    for name in "mean_cosine", "isoscore", "partition_isotropy", "partition_uniformity":
        assert measures[name] == pytest.approx(getattr(metrics, name)(X))
    shares = np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2
    shares /= shares.sum()
    assert measures["effective_rank"] == pytest.approx(np.exp(-shares @ np.log(shares)))
    assert measures["top_component_share"] == pytest.approx(shares[0])
    neighbours = np.argsort(-cosine_matrix(X), axis=1)[:, 1:11]
    counts = np.bincount(neighbours.ravel(), minlength=400)
    assert measures["hubness"] == pytest.approx(stats.skew(counts))


def test_a_round_cloud_has_nothing_to_report():
    text = said(diagnose(round_cloud()))
    for expected in (
        "no common direction",
        "no rogue or outlier",
        "no strong hubs",
        "better or worse",
    ):
        assert expected in text
    assert "Too few" not in text
    assert "repeat" not in text


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int8])
def test_planted_faults_are_found(dtype):
    X = (5 * round_cloud()).astype(dtype, order="F")
    X[:, [3, 9]] += np.array([100, -80], dtype=dtype)
    X[10:15], X[20], X[21] = X[0], 0.0, -0.0
    diagnosis = diagnose(X)
    assert diagnosis.measures["rogue_dimensions"] == [3, 9]
    assert diagnosis.measures["outlier_dimensions"] == [3, 9]
    assert (diagnosis.measures["duplicate_rows"], diagnosis.measures["zero_rows"]) == (6, 2)
    for expected in "narrow cone", "Dimensions 3 and 9 are rogue", "6 of 1,000 rows repeat":
        assert expected in said(diagnosis)


def test_hubs_are_found():
    assert "A few hubs" in said(diagnose(round_cloud(width=100) + 3))


@pytest.mark.parametrize(("shift", "degree"), [(0, "hardly"), (2, "strongly")])
def test_language_grouping(shift, degree):
    X, language = round_cloud(), np.repeat(["es", "en"], [250, 750])
    X[:250] += shift
    diagnosis = diagnose(X, language)
    within = 250 * X[:250].var(axis=0).sum() + 750 * X[250:].var(axis=0).sum()
    expected = 1 - within / (1000 * X.var(axis=0).sum())
    assert diagnosis.measures["language_variance"] == pytest.approx(expected)
    assert diagnosis.measures["same_language_by_chance"] == pytest.approx(0.625, abs=1e-3)
    assert diagnosis.by_language["es"] == diagnose(X[:250]).measures
    assert f"{degree} group by language" in said(diagnosis)
    assert "partition scores for es:" in said(diagnosis)


def test_a_text_s_language_covers_its_tokens():
    arrays = np.split(round_cloud(300), [100, 100, 110])
    for tokens in arrays, Tokens(arrays):
        diagnosis = diagnose(tokens, ["en", "tr", "es", "en"])
        rows = {name: own["rows"] for name, own in diagnosis.by_language.items()}
        assert rows == {"en": 290, "es": 10, "tr": 0}


@pytest.mark.parametrize(
    "X", [round_cloud(2), round_cloud(30), np.ones((200, 5)), np.zeros((9, 3)), round_cloud(9, 1)]
)
def test_small_or_degenerate_input_warns_in_words_and_has_no_nan(X):
    diagnosis = diagnose(X, ["a"] + ["b"] * (len(X) - 1))
    assert "Too few rows" in said(diagnosis)
    assert json.loads(json.dumps(diagnosis.to_dict(), allow_nan=False)) == diagnosis.to_dict()
    assert "nan" not in str(diagnosis).lower().split()


def test_numpy_labels_become_plain_data():
    labels = list(np.arange(1000) % 2)
    assert list(
        json.loads(json.dumps(diagnose(round_cloud(), labels).to_dict()))["by_language"]
    ) == ["0", "1"]


def test_labels_stay_text_in_a_notebook():
    page = diagnose(round_cloud(), ["<script>", "en"] * 500)._repr_html_()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


@pytest.mark.parametrize(
    ("X", "language", "message"),
    [
        (["a text", "another"], None, "TextEncoder"),
        (np.eye(3), ["en", None, "es"], "language of row 1 is missing"),
        (np.eye(3), ["en", "es"], "each of the 3 rows"),
        (np.eye(3)[:1], None, "at least 2"),
    ],
)
def test_bad_input(X, language, message):
    with pytest.raises(ValueError, match=message):
        diagnose(X, language)


def test_sign_bits_that_never_change_are_counted_out():
    X = np.random.default_rng(0).normal(size=(4000, 40))
    assert "well balanced" in " ".join(diagnose(X).findings)
    X[:, :30] += 9
    diagnosis = diagnose(X)
    assert diagnosis.measures["informative_sign_bits"] == pytest.approx(10, abs=0.01)
    assert "at most 10 of a vector's 40 bits carry information" in " ".join(diagnosis.findings)


def test_hubs_are_named_as_rows_and_as_queries_see_them(small_blocks):
    X, queries = round_cloud(300) + 1, round_cloud(450)[300:] + 1
    X[17], X[40, :5] = 1, 9
    queries[:, :5] += 9
    names = [f"doc-{row}" for row in range(300)]
    for asked, row in (None, 17), (queries, 40):
        diagnosis = diagnose(X, queries=asked, names=names)
        cosines = cosine_matrix(X) - 9 * np.eye(300) if asked is None else cosine_matrix(asked, X)
        share = (np.argsort(-cosines, axis=1)[:, :10] == row).any(axis=1).mean()
        assert diagnosis.hubs[0] == {"row": row, "name": names[row], "share": pytest.approx(share)}
        assert f"'doc-{row}' ({share:.1%})" in said(diagnosis)
    assert "row 17 (" in said(diagnose(X))


@pytest.mark.parametrize("offset", [0, 30])
def test_copies_are_counted_and_named_however_narrow_the_cone(offset, small_blocks, monkeypatch):
    X = round_cloud()
    X[900:950] = X[:50] + np.linspace(0.01, 0.1, 50)[:, np.newaxis] * X[500:550]
    X[[960, 961]], X[962] = X[700], X[701]
    names = [f"text\x1b[2J\n{row}" for row in range(1000)]
    diagnosis = diagnose(X + offset, names=names)
    assert diagnosis.measures["near_copy_share"] == pytest.approx(100 / 997)
    pairs = [(own["equal"], sorted([own["row"], own["other_row"]])) for own in diagnosis.copies]
    assert pairs[:2] == [(True, [700, 960]), (True, [701, 962])]
    assert [(equal, b - a) for equal, (a, b) in pairs[2:]] == [(False, 900)] * 3
    assert r"'text\x1b[2J 700' and 'text\x1b[2J 960'" in said(diagnosis)
    # A sample of probes still finds copies anywhere, so the share does not shrink with it.
    monkeypatch.setattr("skiso.diagnostics._rows.NEIGHBOUR_ROWS", 300)
    assert diagnose(X + offset).measures["near_copy_share"] == pytest.approx(0.1, abs=0.04)


def test_the_gap_between_queries_and_documents():
    documents, queries = np.split(round_cloud(1200) + 1, [1000])
    together = diagnose(documents, queries=queries[:30])
    assert together.measures["query_gap"] < 0.06
    assert together.measures["query_hub_share"] is None
    assert "lie together" in said(together)
    queries[:, :10] += 2
    apart = diagnose(documents, queries=queries)
    first, second = (X / np.linalg.norm(X, axis=1, keepdims=True) for X in (documents, queries))
    usual = np.sqrt(2 * first.var(axis=0).sum())
    expected = np.linalg.norm(first.mean(axis=0) - second.mean(axis=0)) / usual
    assert apart.measures["query_gap"] == pytest.approx(expected, rel=0.02)
    assert apart.measures["query_document_cosine"] == pytest.approx((first @ second.T).mean())
    assert "Queries lie apart" in said(apart)
    with pytest.raises(ValueError, match="queries have width 3, but X has width 40"):
        diagnose(documents, queries=queries[:, :3])
    with pytest.raises(ValueError, match="each of the 1000 rows"):
        diagnose(documents, names=["a"])


def test_every_measure_is_explained_and_every_line_of_advice_runs():
    X, language = cone(400, offset=0.2), np.repeat(["en", "es"], 200)
    X[:, 0] += 5
    X[200:, 1] += 3
    X[1] = 1.001 * X[0]
    diagnosis = diagnose(X, language, queries=X[::3] + 1)
    assert diagnosis.measures.keys() == GLOSSARY.keys()
    for name, (meaning, usual) in GLOSSARY.items():
        assert re.search(rf"^{name} .* {re.escape(usual)}  {meaning}$", str(diagnosis), re.M)
        assert meaning.replace("'", "") in diagnosis._repr_html_().replace("'", "")
    lines = {line for own in diagnosis.commands for line in own}
    assert len(lines) == 7
    given = {"skiso": skiso, "X": X, "language": language, "queries": X[:40] + 0.1}
    given |= {"relevance": np.arange(40), "pairs": X.reshape(-1, 2, 20), "matches": [0, 1] * 100}
    for line in lines:
        assert line in str(diagnosis)
        exec(line.replace("# Or:", ";"), given)


def test_the_partition_scores_of_many_rows_come_from_a_sample(monkeypatch):
    monkeypatch.setattr("skiso.diagnostics._measures.PARTITION_ROWS", 3000)
    X = cone(6000, offset=0.1)
    X[3000:] *= 1.5
    found, exact = diagnose(X).measures["partition_isotropy"], metrics.partition_isotropy(X)
    assert found != exact
    assert found == pytest.approx(exact, rel=0.1)


@pytest.mark.parametrize(("offset", "mark"), [(0, "low"), (1, ""), (9, "high")])
def test_a_value_outside_the_usual_range_is_marked(offset, mark):
    printed = str(diagnose(np.random.default_rng(0).normal(offset, size=(200, 20))))
    assert re.search(rf"^mean_cosine +\S+ +{mark} +0.08 to 0.88", printed, re.M)


def test_equal_texts_are_told_apart_by_their_rows():
    X, names = np.eye(4)[[0, 1, 2, 1]], ["a", "b", "c", "b"]
    assert "such as 'b' (rows 1 and 3)" in " ".join(diagnose(X, names=names).findings)
