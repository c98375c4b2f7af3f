"""The small data set that ships with skiso."""

from importlib import resources

import pandas as pd
from sklearn.utils import Bunch

from skiso.datasets._pairs import pair_bunch, side_languages


def load_sample(language: str | tuple[str, str] = "en") -> Bunch:
    """Load 160 graded sentence pairs, parallel in English, Spanish, Turkish and Arabic.

    The sentences and translations are model-written, and the scores and topics
    model-labelled. The set is an illustration and no benchmark.

    Parameters
    ----------
    language : {"en", "es", "tr", "ar"} or a tuple of two, default="en"
        A tuple such as ``("es", "en")`` takes each side from another language.

    Returns
    -------
    Bunch
        ``pairs`` (160, 2), ``scores`` (160,) from 0 to 5, ``topics`` (160,), one of eight
        for each pair, ``language`` (160, 2) and ``texts``, the 320 sentences pair by pair.

    Examples
    --------
    >>> from skiso.datasets import load_sample
    >>> sample = load_sample(("es", "en"))
    >>> sample.pairs.shape, sample.language[0].tolist()
    ((160, 2), ['es', 'en'])
    """
    first, second = side_languages(language, ["en", "es", "tr", "ar"])
    with (resources.files(__package__) / "data" / "sample.tsv").open("rb") as file:
        table = pd.read_csv(file, sep="\t")
    return pair_bunch(
        table[[f"{first}1", f"{second}2"]].to_numpy().tolist(),
        (first, second),
        scores=table["score"].to_numpy(float, copy=True),
        topics=table["topic"].to_numpy(object, copy=True),
    )
