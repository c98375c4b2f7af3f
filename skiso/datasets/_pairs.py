"""Public sets of sentence pairs."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch

from skiso._core.params import check_choice
from skiso.datasets._download import Folder, fetch_lines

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
