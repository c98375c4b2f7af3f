"""Public collections of texts."""

import pandas as pd
from sklearn.utils import Bunch

from skiso._core.params import check_choice
from skiso.datasets._download import Folder, fetch_file


def fetch_wikipedia(language: str = "en", *, data_home: Folder = None) -> Bunch:
    """Fetch Wikipedia sentences, as selected by Rajaee and Pilehvar (2022).

    Parameters
    ----------
    language : {"en", "es", "ar", "tr", "su", "sw"}, default="en"
        From 346 sentences (Sundanese, "su") to 4,951 (English).
    data_home : str or path, optional
        The download folder. By default ``SKISO_DATA``, or else the user's cache folder.

    Returns
    -------
    Bunch
        ``texts``, a list of sentences, and ``language``, a label for each.
    """
    check_choice("language", language, ["en", "es", "ar", "tr", "su", "sw"])
    table = _read(f"wikipedia/{language}.csv", data_home)
    return Bunch(texts=table["Sentence"].tolist(), language=table["Language_code"].to_numpy(object))


def _read(path: str, data_home: Folder) -> pd.DataFrame:
    return pd.read_csv(fetch_file(path, data_home), keep_default_na=False)
