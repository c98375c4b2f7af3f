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


def fetch_ag_news(*, data_home: Folder = None) -> Bunch:
    """Fetch 8,000 news items on 4 topics from AG-news (Zhang et al. 2015).

    This is the extract of Ait-Saada and Nadif (2023).

    Parameters
    ----------
    data_home : str or path, optional
        The download folder. By default ``SKISO_DATA``, or else the user's cache folder.

    Returns
    -------
    Bunch
        ``texts``, a list, and ``labels``, the name of each text's topic.
    """
    names = ["world", "sports", "business", "science"]
    return _labelled("ag_news", dict(enumerate(names, start=1)), data_home)


def fetch_banking77(split: str = "train", *, data_home: Folder = None) -> Bunch:
    """Fetch BANKING77: customers' questions with 77 intents (Casanueva et al. 2020; CC BY 4.0).

    Parameters
    ----------
    split : {"train", "test"}, default="train"
        10,003 or 3,080 questions, sorted by intent.
    data_home : str or path, optional
        The download folder. By default ``SKISO_DATA``, or else the user's cache folder.

    Returns
    -------
    Bunch
        ``texts``, a list, and ``labels``, the name of each text's intent.
    """
    check_choice("split", split, ["train", "test"])
    table = _read(f"topics/banking77-{split}.csv", data_home)
    return Bunch(texts=table["text"].tolist(), labels=table["category"].to_numpy(object))


def fetch_classic3(*, data_home: Folder = None) -> Bunch:
    """Fetch 3,891 scientific abstracts from 3 collections (Cornell University).

    This is the extract of Ait-Saada and Nadif (2023).

    Parameters
    ----------
    data_home : str or path, optional
        The download folder. By default ``SKISO_DATA``, or else the user's cache folder.

    Returns
    -------
    Bunch
        ``texts``, a list, and ``labels``, the name of each text's collection.
    """
    names = ["cisi", "cran", "med"]
    return _labelled("classic3", dict(enumerate(names)), data_home)


def fetch_dbpedia(*, data_home: Folder = None) -> Bunch:
    """Fetch 12,000 DBpedia abstracts in 14 classes (Lehmann et al. 2015).

    This is the extract of Ait-Saada and Nadif (2023).

    Parameters
    ----------
    data_home : str or path, optional
        The download folder. By default ``SKISO_DATA``, or else the user's cache folder.

    Returns
    -------
    Bunch
        ``texts``, a list, and ``labels``, the name of each text's class.
    """
    names = [
        "company",
        "school",
        "artist",
        "athlete",
        "politician",
        "transport",
        "building",
        "nature",
        "village",
        "animal",
        "plant",
        "album",
        "film",
        "book",
    ]
    return _labelled("dbpedia", dict(enumerate(names, start=1)), data_home)


def _read(path: str, data_home: Folder) -> pd.DataFrame:
    return pd.read_csv(fetch_file(path, data_home), keep_default_na=False)


def _labelled(name: str, label_names: dict[int, str], data_home: Folder) -> Bunch:
    table = _read(f"clustering/{name}.csv", data_home)
    labels = table["label"].map(label_names).to_numpy(object)
    return Bunch(texts=table["text"].tolist(), labels=labels)
