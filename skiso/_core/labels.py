"""Validation of class labels and language labels."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Language = NDArray[np.object_] | None


def check_classes(y: Any, n_rows: int) -> NDArray[np.intp]:
    """Number the classes of ``y`` from 0. There must be at least two."""
    labels = _per_row(y, n_rows)
    if (missing := pd.isna(labels)).any():
        raise ValueError(f"The label in row {missing.argmax()} is missing.")
    return _class_codes(labels, 2)


def check_partial_classes(
    y: Any, n_rows: int, unlabeled: Any, *, min_classes: int = 2
) -> NDArray[np.intp]:
    """``check_classes``, with -1 for None, NaN, "" and the user's own mark of no label."""
    labels = _per_row(y, n_rows)
    codes, classes = pd.factorize(labels)
    names = [str(own).strip().removesuffix(".0") for own in classes]
    marks = {"", str(unlabeled).removesuffix(".0")} if unlabeled is not None else {""}
    # Between -1 and 1, or -1, 0 and 1, it is more likely a class: negative, say.
    if (
        unlabeled is None
        and "-1" in names
        and "-2" not in names
        and set(names) - {"-1", "0", "1", ""}
    ):
        warnings.warn(
            "The label -1 is taken for a class like any other. If it marks rows without a label, "
            "set unlabeled to -1.",
            stacklevel=4,
        )
    is_marked = np.append(np.isin(names, list(marks)), True)[codes]
    return _class_codes(np.where(is_marked, None, labels), min_classes)  # type: ignore[call-overload]


def _per_row(y: Any, n_rows: int) -> NDArray[np.object_]:
    if y is None:
        raise ValueError("The class labels y are required, one per row, but y is None.")
    labels = np.asarray(y, dtype=object)
    if labels.shape not in {(n_rows,), (n_rows, 1)}:
        raise ValueError(f"Got {n_rows} rows and labels of shape {labels.shape}; give one per row.")
    return labels.ravel()


def _class_codes(labels: NDArray[np.object_], min_classes: int) -> NDArray[np.intp]:
    codes, classes = pd.factorize(labels)
    fraction = next((c for c in classes if isinstance(c, float | np.floating) and c % 1), None)
    if fraction is not None:
        raise ValueError(f"y must hold class labels, but has continuous values such as {fraction}.")
    if len(classes) == 0:
        raise ValueError("No row has a label.")
    if len(classes) < min_classes:
        raise ValueError(f"y has only one class, {classes[0]!r}; at least two are needed.")
    return codes


def check_language(language: Any, n_rows: int) -> Language:
    """One label per row, None where it is missing. A string stands for all rows."""
    if language is None:
        return None
    labels = _label_array(language)
    if labels.shape not in {(), (n_rows,), (n_rows, 1)}:
        raise ValueError(
            f"language must be a string or one label for each of the {n_rows} rows, "
            f"got shape {labels.shape}."
        )
    return np.broadcast_to(labels.ravel(), n_rows)


def check_pair_language(language: Any, n_pairs: int) -> tuple[Language, Language]:
    """The labels of each side. A tuple of two strings names the sides' languages."""
    if language is None:
        return None, None
    labels = _label_array(language)
    if isinstance(language, tuple) and labels.shape == (2,):
        labels = labels[np.newaxis]
    elif labels.shape in {(n_pairs,), (n_pairs, 1)}:
        labels = labels.reshape(n_pairs, 1)
    elif labels.shape not in {(), (n_pairs, 2)}:
        raise ValueError(
            "language must be a string, a tuple such as ('es', 'en'), or labels of shape "
            f"({n_pairs},) or ({n_pairs}, 2), got shape {labels.shape}."
        )
    labels = np.broadcast_to(labels, (n_pairs, 2))
    return labels[:, 0], labels[:, 1]


def join_language(first: Language, second: Language) -> Language:
    return None if first is None or second is None else np.concatenate([first, second])


def take(labels: Language, rows: Any) -> Language:
    return None if labels is None else labels[rows]


def language_codes(labels: NDArray[np.object_]) -> tuple[NDArray[np.intp], list[Any]]:
    """Number the languages in sorted order, with -1 for a missing label."""
    codes, languages = pd.factorize(labels, sort=True)
    return codes, languages.tolist()


def complete_language_codes(
    labels: Language, *, needed_by: str
) -> tuple[NDArray[np.intp], list[Any]]:
    """``language_codes`` where every row must have a label."""
    if labels is None:
        raise missing_language_error(needed_by)
    codes, languages = language_codes(labels)
    if (codes < 0).any():
        raise ValueError(
            f"The language of row {np.argmin(codes)} is missing, and {needed_by} needs one "
            "for every row."
        )
    return codes, languages


def missing_language_error(needed_by: str, advice: str = "") -> ValueError:
    return ValueError(
        f"{needed_by} needs language= and got none. scikit-learn's Pipeline, cross_validate "
        "and searches pass it on only after sklearn.set_config(enable_metadata_routing=True), "
        "and never to a FrozenEstimator or through one of scikit-learn's own scorers." + advice
    )


def _label_array(language: Any) -> NDArray[np.object_]:
    if isinstance(language, Iterator):
        language = list(language)
    labels = np.array(language, dtype=object)
    if pd.api.types.infer_dtype(labels.ravel()) != "string":
        # By way of lists, a column of ("es", "en") tuples gets its second axis.
        labels = np.array(labels.tolist(), dtype=object)
        for position, label in np.ndenumerate(labels):
            if not pd.api.types.is_scalar(label):
                raise ValueError(f"A language label must be a string or a number, got {label!r}.")
            labels[position] = label.item() if isinstance(label, np.generic) else label
    labels[pd.isna(labels)] = None
    labels[labels == ""] = None
    return labels
