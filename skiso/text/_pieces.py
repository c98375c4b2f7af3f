"""From one text's row of a batch to its tokens, its words or their mean."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def select(
    tokenizer: Any,
    vectors: NDArray[Any],
    ids: list[int],
    encoding: Any,
    place: tuple[str, int, int],
    output: str,
    keeps_all: bool,
) -> tuple[NDArray[np.float32], tuple[str, ...]]:
    """``place`` is the string that was tokenized, and where the text starts and ends in it."""
    keep = np.array(encoding.attention_mask, dtype=bool)
    is_added = np.array(encoding.special_tokens_mask, dtype=bool)
    pieces = encoding.tokens
    # After truncating, the library writes a chat template's end over the last tokens.
    for position in np.flatnonzero(np.logical_or.accumulate(np.not_equal(ids, encoding.ids))):
        pieces[position], is_added[position] = tokenizer.convert_ids_to_tokens(ids[position]), True
    if not keeps_all:
        string, start, end = place
        starts, ends = np.array(encoding.offsets).T
        keep &= ~is_added
        if start > 0:
            keep &= ends > start
        if end < len(string):
            keep &= (starts < end) & (start < end)
    positions = np.flatnonzero(keep).tolist()
    if output == "sentence":
        return vectors[positions].sum(axis=0, keepdims=True) / max(len(positions), 1), ()
    if output == "tokens":
        return vectors[positions], tuple(pieces[position] for position in positions)

    means, words, offsets = [], [], encoding.offsets
    string, start, end = place if not keeps_all else (place[0], 0, len(place[0]))
    for span in _words(positions, is_added, encoding, string):
        first, last = max(offsets[span[0]][0], start), min(offsets[span[-1]][1], end)
        if word := pieces[span[0]] if is_added[span[0]] else string[first:last].strip():
            means.append(vectors[span].mean(axis=0))
            words.append(word)
    return np.array(means, dtype=np.float32).reshape(len(words), vectors.shape[1]), tuple(words)


def _words(positions: list[int], is_added: Any, encoding: Any, string: str) -> list[list[int]]:
    """A word ends where the tokenizer says, and at a space: Llama's and Gemma's never say."""
    word_ids, offsets = encoding.word_ids, encoding.offsets
    spans: list[list[int]] = []
    has_letters, reached = False, 0
    for position in positions:
        start, end = offsets[position]
        previous = spans[-1][-1] if spans else None
        after_space = string[start : start + 1].isspace() or string[start - 1 : start].isspace()
        if (
            previous is None
            or is_added[position]
            or is_added[previous]
            or word_ids[position] != word_ids[previous]
            or (after_space and has_letters and start >= reached)
        ):
            spans.append([])
            has_letters = False
        spans[-1].append(position)
        has_letters, reached = has_letters or bool(string[start:end].strip()), end
    return spans
