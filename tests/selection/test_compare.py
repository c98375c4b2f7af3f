import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, RobustScaler

import skiso
from skiso import Affine, AllButTheTop, PairSimilarity, PerLanguage, TokenPooler, Whitener, compare
from skiso._core.compose import steps_of
from skiso.datasets import load_sample
from skiso.selection._candidates import Situation
from skiso.selection._data import Data
from skiso.selection.tasks import clustering, task_class
from skiso.text import _encoder
from tests.helpers import MINILM, Spy, blobs, graded_pairs, rows_of

PAIRS, GOLD = graded_pairs()
CLEAN, CLASSES = blobs(spread=0.7)
LOUD = CLEAN + 30 * np.random.default_rng(1).normal(size=(180, 1)) * np.eye(20)[0]
DATA = {
    "sts": (PAIRS, GOLD),
    "retrieval": (PAIRS, None),
    "clustering": (LOUD, CLASSES),
    "classification": (LOUD, CLASSES),
}
DROP_ONE = {"drop one": AllButTheTop(1)}


@pytest.mark.parametrize("task", ["sts", "clustering", "classification"])
class TestProtocols:
    """test_search.py has those of the tasks with a corpus."""

    def test_held_out_never_fits_on_a_scored_row(self, task, fits):
        X, y = DATA[task]
        X = X.copy()
        X[1], X[3, 0] = X[0], X[2, 0]  # A repeated row, and for pairs a repeated first side.
        assert compare(X, y, task=task, candidates=[Spy()]).protocol == "held-out"
        scored = [fit["batches"][0] for fit in fits]
        assert len(fits) == 5
        assert set.union(*scored) == rows_of(X)
        for fit, rows in zip(fits, scored, strict=True):
            assert fit["fitted"] == rows_of(X) - rows

    def test_transfer_from_a_language(self, task, fits):
        X, y = DATA[task]
        language = np.resize(["en", "es", "tr"], len(X))
        result = compare(X, y, task=task, candidates=[Spy()], language=language, fit_on="en")
        (fit,) = fits
        assert fit["fitted"] == rows_of(X[language == "en"])
        assert fit["batches"][0] == rows_of(X[language != "en"])
        assert (result.protocol, result.n_rows) == ("transfer", (language != "en").sum())
        assert result.to_frame().filter(like="score_").columns.tolist() == ["score_es", "score_tr"]

    def test_transfer_from_a_corpus_that_overlaps(self, task, fits):
        X, y = DATA[task]
        samples = X.reshape(-1, X.shape[-1])
        corpus = np.vstack([samples[:7], samples[:50] + 1])
        result = compare(X, y, task=task, candidates=[Spy()], protocol="transfer", fit_on=corpus)
        assert [fit["fitted"] for fit in fits] == [rows_of(corpus[7:])]
        assert "7 samples of fit_on are also scored" in str(result)

    def test_transductive_fits_on_everything(self, task, fits):
        X, y = DATA[task]
        result = compare(X, y, task=task, candidates=[Spy()], protocol="transductive")
        assert [fit["fitted"] for fit in fits] == [rows_of(X)]
        assert "Protocol: transductive" in str(result)


def test_equal_queries_and_groups_share_a_fold(fits):
    pairs = PAIRS.copy()
    pairs[:, 0] = pairs[np.arange(200) % 50, 0]
    groups = np.arange(200) // 2
    compare(pairs, task="retrieval", candidates=[Spy()], groups=groups)
    assert len(fits) == 5
    for fit in fits:
        scored = np.array([row.tobytes() in fit["batches"][0] for row in pairs[:, 1]])
        assert_array_equal(scored.reshape(4, 50), [scored[:50]] * 4)
        assert_array_equal(scored[::2], scored[1::2])
    with pytest.raises(ValueError, match="shares its query"):
        compare(pairs, task="retrieval", cv=KFold(3))
    assert compare(pairs, task="retrieval", cv=GroupKFold(2), candidates=DROP_ONE).n_rows == 200


def test_scores_equal_cross_val_score():
    estimator, scoring = PairSimilarity(AllButTheTop(1)), skiso.STSScorer()
    folds = KFold(4, shuffle=True, random_state=0)
    frame = compare(PAIRS, GOLD, task="sts", candidates=DROP_ONE, cv=folds).to_frame()
    expected = cross_val_score(estimator, PAIRS, GOLD, scoring=scoring, cv=folds).mean()
    assert frame.loc["drop one", "score"] == pytest.approx(expected)
    assert_allclose(frame["difference"], frame["score"] - frame.loc["no change", "score"])


@pytest.mark.parametrize("task", ["sts", "retrieval", "clustering"])
def test_a_real_gain_wins_and_its_code_builds_it(task):
    X, y = DATA[task]
    result = compare(X, y, task=task, candidates={"centre": AllButTheTop(0), **DROP_ONE})
    assert result.best_name == "drop one"
    assert result.to_frame().loc["drop one", "low"] > 0
    assert result.verdict.startswith("Use 'drop one': it gains")
    namespace, samples = {}, X.reshape(-1, X.shape[-1])
    exec(str(result).splitlines()[-1], namespace)
    expected = namespace["correction"].fit_transform(samples)
    restored = pickle.loads(pickle.dumps(result))
    assert_allclose(restored.best_estimator.transform(samples), expected, atol=1e-9)


def test_classification_is_the_pooled_balanced_accuracy():
    X, y = CLEAN[:130], CLASSES[:130]
    groups = np.minimum(np.arange(130), 120)  # The small class is one group, so never predicted.
    folds = list(GroupKFold(4).split(X, y, groups))
    probe = make_pipeline(AllButTheTop(1), LogisticRegression(class_weight="balanced"))
    expected = balanced_accuracy_score(y, cross_val_predict(probe, X, y, cv=folds))
    frame = compare(X, y, task="classification", candidates=DROP_ONE, cv=folds).to_frame()
    assert frame.loc["drop one", "score"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "options",
    [
        {"cv": KFold(5, shuffle=True, random_state=0)},
        {"language": np.repeat([0, 1], 60), "fit_on": 0},
    ],
)
def test_the_probe_never_learns_a_scored_row_s_copy(options):
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(60, 80)), (2, 1)), np.tile(rng.integers(2, size=60), 2)
    X += 0.1 * rng.normal(size=X.shape)
    options = {"task": "classification", "candidates": DROP_ONE, **options}
    assert compare(X, y, **options).to_frame()["score"].max() > 0.85
    assert compare(X, y, groups=np.arange(120) % 60, **options).to_frame()["score"].max() < 0.7


def test_folds_follow_the_seed_and_spread_each_language(fits):
    language = np.repeat(["en", "es"], [190, 10])
    for seed in 0, 1:
        compare(PAIRS, GOLD, task="sts", candidates=[Spy()], language=language, random_state=seed)
    assert fits[0]["fitted"] != fits[5]["fitted"]
    compare(LOUD, task="clustering", candidates=[Spy()], language=language[20:])
    assert [len(fit["batches"][0] & rows_of(LOUD[-10:])) for fit in fits[10:]] == [2] * 5


def test_held_out_clusters_come_from_the_training_rows():
    X, y = blobs(n_classes=2)
    X[::2] += (
        3 * np.eye(20)[0] * 100 * (np.arange(60) % 2)[:, None]
    )  # Training rows split otherwise.
    folds = [(np.arange(0, 120, 2), np.arange(1, 120, 2))]
    frame = compare(X, y, task="clustering", candidates=DROP_ONE, cv=folds).to_frame()
    assert frame.loc["no change", "score"] == 0


def test_a_probe_must_beat_guessing():
    data = Data.of_samples(LOUD, CLASSES, None, "classification")
    assert task_class("classification")(None, 0).chance(data, np.arange(180))[0] == 1 / 3


@pytest.mark.parametrize("noise", [np.float16, 1e-6, 2e-3])
def test_near_copies_share_a_fold(noise, fits):
    rng = np.random.default_rng(0)
    X = np.tile(CLEAN[:40], (6, 1)) * (1 + 1e-7 * rng.normal(size=(240, 20)))
    X[40:] = (
        X[40:].astype(noise) if noise is np.float16 else X[40:] + noise * rng.normal(size=(200, 20))
    )
    compare(X, np.arange(240) % 2, task="classification", candidates=[Spy()])
    for fit in fits:
        fitted = np.array([row.tobytes() in fit["fitted"] for row in X]).reshape(6, 40)
        assert (fitted == fitted[0]).all()
        assert fitted[0].sum() == 32


def test_exclude_and_extra_candidates():
    options = {"exclude": ["zca", "Centre", "cluster nullifier"], "extra_candidates": DROP_ONE}
    names = set(compare(PAIRS, task="retrieval", **options).to_frame().index)
    assert {"no change", "drop one", "centre each side", "all but the top"} <= names
    assert not any(name == "centre" or name.startswith(("ZCA", "cluster")) for name in names)


def test_savable_passes_over_umap():
    class Quick(skiso.UMAPReducer):
        def fit(self, X, y=None):
            return self

        def transform(self, X):
            return X[:, 1:]

    options = {
        "task": "clustering",
        "candidates": {"umap": Quick(), "less": Affine(np.eye(20)[:, 1:11])},
    }
    assert compare(LOUD, CLASSES, **options).best_name == "umap"
    result = compare(LOUD, CLASSES, savable=True, **options)
    assert result.best_name == "less"
    assert result.verdict.startswith("'umap' would win, but cannot be saved")


def test_rare_gold_scores_reach_every_fold():
    for seed in range(4):
        options = {"task": "sts", "candidates": DROP_ONE, "random_state": seed}
        assert compare(PAIRS, np.arange(200) < 6, **options).n_rows == 200


def test_code_keeps_tuples():
    result = compare(PAIRS, GOLD, task="sts", candidates=[RobustScaler(quantile_range=(10, 90))])
    assert result.code.endswith("(RobustScaler(quantile_range=(10, 90)), Normalizer())")


def test_no_change_wins_on_clean_vectors():
    pairs, gold = graded_pairs(nuisance=0)
    result = compare(pairs, gold, task="sts")
    assert result.best_name == "no change"
    assert result.verdict.startswith("Keep the vectors")
    assert_array_equal(result.best_estimator.transform(pairs[:, 0]), pairs[:, 0])
    assert "not of unit length" in result.notes[0]
    assert compare(pairs / np.linalg.norm(pairs, axis=2)[..., None], gold, task="sts").notes == []


@pytest.mark.parametrize(
    ("task", "n_trials"), [("sts", 100), ("clustering", 15), ("classification", 40)]
)
def test_shuffled_labels_rarely_give_a_winner(task, n_trials):
    X, y = DATA[task]
    if task != "sts":
        y = np.minimum(y, 1)  # Unbalanced, where guessing the larger class must earn nothing.
    options = {"task": task, "cv": 2, "candidates": [AllButTheTop(1), Whitener(), PCA(1)]}
    shuffles = (np.random.default_rng(seed).permutation(y) for seed in range(n_trials))
    winners = sum(compare(X, labels, **options).best_name != "no change" for labels in shuffles)
    assert winners <= stats.binom.ppf(0.95, n_trials, 0.05)


@pytest.mark.parametrize(
    ("task", "language", "present", "absent"),
    [
        ("sts", None, "cluster nullifier", "centre each side"),
        ("retrieval", None, "centre each side", "erase language"),
        ("retrieval", ("es", "en"), "centre each language + PCA 8", "UMAP 10"),
        ("sts", "en", "remove outliers", "centre each language"),
    ],
)
def test_default_candidates(task, language, present, absent):
    frame = compare(*DATA[task], task=task, language=language).to_frame()
    assert present in frame.index
    assert absent not in frame.index
    assert frame[["score", "isotropy", "width", "seconds"]].notna().all(axis=None)


def test_umap_is_tried_for_clustering_if_installed(monkeypatch):
    task, case = (
        clustering.TASK(None, 0),
        Situation(20, 99, frozenset(), False, True, None, None, 0),
    )
    task.read(LOUD, CLASSES, None)
    assert "UMAP 10" in [own.name for own in task.candidates(case)]
    monkeypatch.setattr(clustering.importlib.util, "find_spec", lambda name: None)
    assert "UMAP 10" not in [own.name for own in task.candidates(case)]


def test_pca_is_scored_as_the_pca_that_is_shipped():
    pairs, gold = graded_pairs(width=24, nuisance=2)
    shipped = compare(pairs, gold, task="sts", candidates={"own": PCA(16)}).to_frame()
    scored = compare(pairs, gold, task="sts").to_frame()
    assert scored.loc["PCA 16", "score"] == pytest.approx(shipped.loc["own", "score"])


def test_rising_from_below_chance_to_chance_wins_nothing():
    rng = np.random.default_rng(0)
    pairs, gold = rng.normal(size=(2, 200, 16)).swapaxes(0, 1), rng.uniform(size=200)
    pairs[:, :, 0] = 30 * np.column_stack([np.ones(200), 0.5 - gold])  # Ranks them backwards.
    result = compare(pairs, gold, task="sts", candidates={"cut": Affine(np.eye(16)[:, 1:])})
    assert result.to_frame().loc["cut", "low"] > 0.5
    assert result.best_name == "no change"
    assert "could be luck" in result.verdict


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ({"language": ["en", "es"] * 100, "fit_on": "en"}, "No language-aware candidates"),
        ({"language": ["tr"] + ["en", "es"] * 99 + ["en"]}, "on_missing='nearest'"),
        ({"language": ["en", "es"] * 100}, None),
    ],
)
def test_notes_say_what_became_of_the_language_candidates(options, note):
    result = compare(PAIRS, GOLD, task="sts", cv=2, **options)
    assert [note in own for own in result.notes if "angua" in own] == [True] * bool(note)
    assert " ".join(result.notes) in " ".join(str(result).split())


def test_a_note_says_why_tokens_were_not_tried(tiny_model, monkeypatch):
    monkeypatch.setattr("skiso.text._views.MAX_TOKENS", 10)
    result = compare(
        load_sample().pairs,
        GOLD[:160],
        task="sts",
        encoder=tiny_model,
        cv=KFold(2).split(GOLD[:160]),
    )
    assert result.notes[0].startswith("No token-level candidates")


def test_the_winner_is_the_highest_clear_gain_and_is_fitted_as_the_protocol_says():
    candidates = {"drop most": AllButTheTop(9), **DROP_ONE}
    result = compare(PAIRS, GOLD, task="sts", candidates=candidates, fit_on=PAIRS[:, 0] + 1)
    assert result.to_frame()["clear"].tolist() == [True, True, False]
    assert result.best_name == "drop one" == result.to_frame().index[0]
    centre = PAIRS[:, 0].mean(axis=0, keepdims=True) + 1
    assert_allclose(steps_of(result.best_estimator)[0].transform(centre), 0, atol=1e-9)


def test_a_pair_and_its_mirror_image_count_once():
    once = compare(PAIRS, GOLD, task="sts", candidates=DROP_ONE, protocol="transductive")
    pairs, gold = np.concatenate([PAIRS, PAIRS[:, ::-1]]), np.tile(GOLD, 2)
    twice = compare(pairs, gold, task="sts", candidates=DROP_ONE, protocol="transductive")
    assert_allclose(twice.to_frame()["high"], once.to_frame()["high"], atol=1e-3)


def test_a_failure_in_one_fold_fails_the_candidate():
    class Picky(Spy):
        def fit(self, X, y=None):
            if PAIRS[0, 0].tobytes() not in rows_of(X):
                raise ValueError("not this fold")
            return super().fit(X)

    row = compare(PAIRS, GOLD, task="sts", candidates={"picky": Picky()}).to_frame().loc["picky"]
    assert (row["note"], np.isnan(row["score"])) == ("failed: ValueError: not this fold", True)


def test_a_winner_with_two_sides():
    clean = graded_pairs(nuisance=0)[0]
    pairs = clean + np.array([[9], [-4]])
    each_side = PairSimilarity(AllButTheTop(0), query_transformer=AllButTheTop(0))
    result = compare(pairs, task="retrieval", candidates={"each side": each_side})
    assert "The winner has two sides" in str(result)
    assert "# Send queries through best_query_estimator" in str(result)
    assert "query_transformer=skiso.AllButTheTop(n_components=0)" in result.code
    for side, fitted in enumerate([result.best_query_estimator, result.best_estimator]):
        assert_allclose(fitted[0].transform(pairs[:, side]).mean(axis=0), 0, atol=1e-9)


def test_max_width():
    pairs, gold = graded_pairs(nuisance=0)
    result = compare(pairs, gold, task="sts", max_width=4)
    assert result.best_estimator.transform(pairs[:, 0]).shape == (200, 4)
    cost = -100 * result.to_frame().loc[result.best_name, "difference"]
    assert f"width 4 or less, and costs {cost:.1f} points" in result.verdict
    assert compare(pairs, gold, task="sts", max_width=16).best_name == "no change"
    too_wide = compare(pairs, gold, task="sts", max_width=4, candidates=DROP_ONE)
    assert (too_wide.best_name, too_wide.best_estimator, too_wide.code) == (None, None, None)


def test_clusters_that_follow_language():
    language = np.resize(["en", "es", "tr"], 180)
    X = CLEAN + 20 * np.eye(20)[np.arange(180) % 3]
    options = {"task": "clustering", "language": language, "candidates": {"own": PerLanguage()}}
    frame = compare(X, CLASSES, **options).to_frame()
    assert frame.index.tolist() == ["own", "no change"]
    assert frame["language_ami"].tolist() == pytest.approx([0, 1], abs=0.05)
    assert frame.loc["own", ["score_en", "score_es", "score_tr"]].min() > 0.5

    result = compare(X, **options)
    assert (result.best_name, result.best_estimator, result.metric) == (None, None, None)
    assert "without labels" in result.verdict
    frame = result.to_frame()
    assert "score" not in frame
    assert frame["language_mixing"].tolist() == pytest.approx([0, 1], abs=0.1)
    assert frame["neighbours_kept"].iloc[0] == 1 > frame["neighbours_kept"].iloc[1]


def test_the_clustering_interval_covers_seed_noise():
    X = np.random.default_rng(0).uniform(size=(300, 30))
    y = (X[:, :3] > 0.5) @ [1, 2, 4]
    options = {"task": "clustering", "protocol": "transductive"}
    row = (
        compare(X, y, candidates={"same": FunctionTransformer()}, **options).to_frame().loc["same"]
    )
    assert row["difference"] == 0
    assert row["high"] > 0.01


def test_failures_and_warnings_are_shown_and_stay_text():
    candidates = {
        "<script>": Whitener(99),
        "nan": FunctionTransformer(lambda X: X * np.nan),
        "tokens": TokenPooler(),
        "warns": skiso.ClusterNullifier(2, n_components=16),
        **DROP_ONE,
    }
    result = compare(PAIRS, GOLD, task="sts", candidates=candidates)
    notes = result.to_frame()["note"]
    assert result.best_name == "drop one"
    assert "failed: ValueError: n_components=99" in notes["<script>"]
    assert "contains NaN" in notes["nan"]
    assert "reads tokens" in notes["tokens"]
    assert notes["warns"].startswith("warning: Removing")
    assert "n_components=99" in str(result)
    assert "Removing" not in str(result)
    assert "warns: warning: Removing" in str(replace(result, best_name="warns"))
    assert "<script>" not in result._repr_html_()


def test_n_jobs_changes_nothing():
    serial, parallel = (compare(PAIRS, GOLD, task="sts", n_jobs=n).to_frame() for n in (1, 2))
    pd.testing.assert_frame_equal(serial.drop(columns="seconds"), parallel.drop(columns="seconds"))


def test_tokens():
    tokens = [np.vstack([row + 1, row - 1, row]) for row in LOUD]
    candidates = {"tokens": TokenPooler(AllButTheTop(1)), "pooled": AllButTheTop(1)}
    result = compare(tokens, CLASSES, task="clustering", candidates=candidates)
    assert result.to_frame()["clear"].tolist() == [True, True, False]
    assert result.best_estimator.transform(tokens[:2]).shape == (2, 20)


def test_texts_are_encoded_once_and_the_winner_takes_texts(monkeypatch):
    sample, seen, encode_batches = load_sample(), [], _encoder.encode_batches

    def spy(model, texts, *args):
        seen.extend(texts)
        return encode_batches(model, texts, *args)

    monkeypatch.setattr(_encoder, "encode_batches", spy)
    encoder = skiso.TextEncoder(MINILM, memory_cache=False)
    result = compare(sample.pairs, sample.scores, task="sts", encoder=encoder, cv=2)
    assert sorted(seen) == sorted(sample.texts)
    assert result.to_frame().filter(like="tokens:", axis=0)["score"].gt(0.5).sum() == 3
    assert result.best_name == "no change"
    assert_allclose(result.best_estimator.transform(["Hi"]), encoder.transform(["Hi"]))

    candidates = [TokenPooler(Whitener(32))]
    options = {"task": "sts", "encoder": MINILM, "candidates": candidates, "max_width": 32}
    result, namespace = compare(sample.pairs, sample.scores, **options), {}
    exec(result.code, namespace)
    expected = namespace["correction"].fit(sample.texts).transform(["Hi"])
    assert_allclose(result.best_estimator.transform(["Hi"]), expected, atol=1e-2)


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        (PAIRS[:9], GOLD[:9], {"task": "sts"}, "Too few rows for cv=5"),
        (PAIRS[:3], GOLD[:3], {"task": "sts", "protocol": "transductive"}, "Too few rows"),
        (PAIRS, GOLD, {"task": "sts", "groups": [0, 1] * 100}, "2 of them"),
        (LOUD, [0] * 178 + [1, 1], {"task": "classification"}, "class of row 178 has only 2"),
        (PAIRS, np.arange(200) < 3, {"task": "sts"}, "y is the same in all 40 rows of fold"),
        (
            PAIRS[:6, 0][np.argwhere(np.ones((6, 6)))],
            GOLD[:36],
            {"task": "sts", "cv": 2},
            "Nothing is left to fit on",
        ),
        (PAIRS, np.ones(200), {"task": "sts"}, "constant"),
        (PAIRS, None, {"task": "sts"}, "y is None"),
        (PAIRS, GOLD, {"task": "retrieval"}, "takes no y"),
        (LOUD, ["a"] * 180, {"task": "clustering"}, "one class"),
        (LOUD, LOUD[:, 0], {"task": "classification"}, "continuous"),
        (LOUD, CLASSES, {"task": "sts"}, "task='sts' reads pairs"),
        (PAIRS, GOLD > 0.5, {"task": "clustering"}, "X holds pairs"),
        (PAIRS.tolist(), GOLD > 0.5, {"task": "clustering"}, "X holds pairs"),
        (np.array([["a", "b"]] * 50), None, {"task": "clustering"}, "X holds pairs"),
        (list(map(str, range(50))), None, {"task": "clustering"}, "needs encoder="),
        (LOUD, CLASSES, {"task": "clustering", "encoder": MINILM}, "encoder is for texts"),
        (PAIRS, GOLD, {"task": "similarity"}, "task must be one of"),
        (PAIRS, GOLD, {"task": "sts", "metric": "map"}, "metric must be one of"),
        (PAIRS, GOLD, {"task": "sts", "k": 3}, "k= does not apply to the task 'sts'"),
        (PAIRS, GOLD, {"task": "sts", "exclude": "PCX"}, "names 'PCX', which is not among"),
        (PAIRS, GOLD, {"task": "sts", "extra_candidates": {"centre": PCA(2)}}, "already"),
        (PAIRS, GOLD, {"task": "sts", "protocol": "transfer"}, "needs fit_on"),
        (PAIRS, GOLD, {"task": "sts", "fit_on": "en"}, "language= is needed"),
        (PAIRS, GOLD, {"task": "sts", "fit_on": "en", "language": ("es", "en")}, "wholly in"),
        (PAIRS, GOLD, {"task": "sts", "fit_on": "en", "language": "en"}, "0 distinct rows"),
        (PAIRS, GOLD, {"task": "sts", "fit_on": PAIRS[:, 0]}, "not also scored"),
        (PAIRS, GOLD, {"task": "sts", "fit_on": LOUD}, "width 16, but holds vectors of width 20"),
        (PAIRS, GOLD, {"task": "sts", "language": [None] + ["en"] * 199}, "row 0 is missing"),
        (PAIRS, GOLD, {"task": "sts", "candidates": Whitener()}, "list of transformers"),
        (PAIRS, GOLD, {"task": "sts", "candidates": ["passthrough"]}, "nothing to compare"),
        (PAIRS, GOLD, {"task": "sts", "candidates": [Whitener]}, "must be an instance"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input(X, y, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare(X, y, **options)
