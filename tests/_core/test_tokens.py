import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import train_test_split

from skiso import Tokens

ARRAYS = [np.arange(2 * n).reshape(n, 2) + 10.0 * n for n in (3, 0, 1, 2)]
WORDS = [["a", "b", "c"], [], ["d"], ["e", "f"]]


@pytest.mark.parametrize(
    "key", [slice(1, 4), slice(None, None, -1), [3, 0, 0, -3], np.array([True, True, False, True])]
)
def test_indexing_selects_texts(key):
    selected = Tokens(ARRAYS, WORDS)[key]
    rows = np.arange(4)[key]
    assert selected.shape == (len(rows),)
    for array, row in zip(selected, rows, strict=True):
        assert_array_equal(array, ARRAYS[row])
    assert selected.words.tolist() == [word for row in rows for word in WORDS[row]]


def test_a_text_is_a_view_of_the_buffer():
    tokens = pickle.loads(pickle.dumps(Tokens(ARRAYS)))
    assert_array_equal(tokens[-1], ARRAYS[-1])
    assert np.shares_memory(tokens[0], tokens.vectors)
    with pytest.raises(IndexError):
        tokens[4]
    with pytest.raises(IndexError, match="one axis"):
        tokens[0, 1]


def test_survives_scikit_learn_splitting():
    train, _, lengths, _ = train_test_split(Tokens(ARRAYS), [3, 0, 1, 2], random_state=0)
    assert train.lengths.tolist() == lengths


@pytest.mark.parametrize(
    ("arrays", "words", "message"),
    [
        ([], None, "empty"),
        ([np.ones((1, 2)), np.ones((1, 3))], None, "row 1 have width 3"),
        ([np.ones((1, 2)), np.ones(2)], None, "Row 1 must be"),
        (["a text"], None, "output='tokens'"),
        (ARRAYS, WORDS[:3], "words for 3 texts"),
        (ARRAYS, [["a"], [], ["d"], ["e", "f"]], "Row 0 has 3 token vectors"),
    ],
)
def test_bad_input(arrays, words, message):
    with pytest.raises(ValueError, match=message):
        Tokens(arrays, words)
