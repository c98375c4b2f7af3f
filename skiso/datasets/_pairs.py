"""Public sets of sentence pairs."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from skiso._core.params import check_choice
from skiso.datasets._download import Folder, fetch_file, fetch_lines

# A track's name in the files, and the languages of its columns, which the name does not give.
_STS17_TRACKS = {
    "ar-ar": ("track1.ar-ar", ("ar", "ar")),
    "ar-en": ("track2.ar-en", ("en", "ar")),
    "es-es": ("track3.es-es", ("es", "es")),
    "es-en": ("track4a.es-en", ("es", "en")),
    "es-en-wmt": ("track4b.es-en", ("en", "es")),
    "tr-en": ("track6.tr-en", ("en", "tr")),
    "en-en": ("track5.en-en", ("en", "en")),
}
_TATOEBA_CODES = {"ar": "ara", "de": "deu", "es": "spa", "sw": "swh", "tr": "tur"}


def side_languages(language: Any, choices: Collection[str]) -> tuple[str, str]:
    """The languages of both sides, from one code or a tuple of two."""
    sides = language if isinstance(language, tuple) and len(language) == 2 else (language, language)
    for side in sides:
        check_choice("language", side, choices)
    return sides


def pair_bunch(pairs: Any, languages: tuple[str, str], **others: Any) -> Bunch:
    """The fields that every set of pairs has."""
    pairs = np.array(pairs, dtype=object)
    language = np.tile(np.array(languages, dtype=object), (len(pairs), 1))
    return Bunch(pairs=pairs, language=language, texts=pairs.ravel().tolist(), **others)


def fetch_sts17(track: str = "en-en", *, data_home: Folder = None) -> Bunch:
    """Fetch a track of SemEval-2017 Task 1 (Cer et al. 2017; CC BY-SA 4.0).

    Parameters
    ----------
    track : {"ar-ar", "ar-en", "es-es", "es-en", "es-en-wmt", "tr-en", "en-en"}, default="en-en"
        The "tr-en" file has 250 more pairs without gold scores, which are not returned.
    data_home : str or path, optional
        The download folder. By default ``SKISO_DATA``, or else the user's cache folder.

    Returns
    -------
    Bunch
        ``pairs`` (250, 2), gold ``scores`` (250,) from 0 to 5, ``language`` (250, 2) and
        ``texts``, the 500 sentences of the pairs. The columns keep the file's order:
        English is first in every cross-lingual track but "es-en".
    """
    check_choice("track", track, _STS17_TRACKS)
    name, languages = _STS17_TRACKS[track]
    scores = np.array(fetch_lines(f"sts17/STS.gs.{name}.txt", data_home), dtype=np.float64)
    lines = fetch_lines(f"sts17/STS.input.{name}.txt", data_home)[: len(scores)]
    return pair_bunch([line.split("\t") for line in lines], languages, scores=scores)


def fetch_stsb(
    language: str | tuple[str, str] = "en", *, split: str = "test", data_home: Folder = None
) -> Bunch:
    """Fetch the STS benchmark (Cer et al. 2017), in P. May's machine translations.

    The scores are CC BY-SA 4.0, and the texts are under their sources' terms. Both splits
    contain pairs of STS17's "en-en" track, so drop those before tuning for STS17.

    Parameters
    ----------
    language : {"en", "de", "es", "zh"} or a tuple of two, default="en"
        A tuple such as ``("de", "en")`` takes each side from another language.
    split : {"test", "dev"}, default="test"
        1,379 or 1,500 pairs, in the same order in every language.
    data_home : str or path, optional
        The download folder. By default ``SKISO_DATA``, or else the user's cache folder.

    Returns
    -------
    Bunch
        ``pairs`` (n, 2), gold ``scores`` (n,) from 0 to 5, ``language`` (n, 2) and
        ``texts``, the 2 n sentences of the pairs.
    """
    languages = side_languages(language, ["en", "de", "es", "zh"])
    check_choice("split", split, ["test", "dev"])
    paths = (fetch_file(f"stsb-multi-mt/stsb-{code}-{split}.csv", data_home) for code in languages)
    first, second = (pd.read_csv(path, header=None, keep_default_na=False) for path in paths)
    pairs = list(zip(first[0], second[1], strict=True))
    return pair_bunch(pairs, languages, scores=first[2].to_numpy(float, copy=True))


def fetch_tatoeba(language: str, *, data_home: Folder = None) -> Bunch:
    """Fetch sentences with their English translations, for cross-lingual retrieval.

    They are by Tatoeba's contributors, under its terms of use, as selected by Artetxe and
    Schwenk (2019).

    Parameters
    ----------
    language : {"ar", "de", "es", "sw", "tr"}
        1,000 pairs each, but 390 in Swahili.
    data_home : str or path, optional
        The download folder. By default ``SKISO_DATA``, or else the user's cache folder.

    Returns
    -------
    Bunch
        ``pairs`` (n, 2), with English second, ``language`` (n, 2) and ``texts``, the 2 n
        sentences of the pairs.
    """
    check_choice("language", language, _TATOEBA_CODES)
    code = _TATOEBA_CODES[language]
    sides = (fetch_lines(f"tatoeba/tatoeba.{code}-eng.{side}", data_home) for side in (code, "eng"))
    return pair_bunch(list(zip(*sides, strict=True)), (language, "en"))
