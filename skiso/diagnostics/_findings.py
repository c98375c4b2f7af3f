"""Say what a diagnosis's measures mean for search, clustering and storage, and what to try.

Each remedy here gained in a benchmark: see "What diagnose advises" in docs/results.md.
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, TypeAlias

from skiso.diagnostics._glossary import GLOSSARY
from skiso.diagnostics._measures import Measures
from skiso.diagnostics._rows import MIN_NEIGHBOUR_ROWS, N_NEIGHBOURS

ROWS_PER_DIMENSION = 10

Remedy: TypeAlias = Literal["search", "hubs", "topics", "bytes", "zca", "duplicates", "languages"]
Named: TypeAlias = list[dict[str, Any]]


class Finding(NamedTuple):
    text: str
    remedies: tuple[Remedy, ...] = ()


def findings(
    measures: Measures, by_language: dict[Any, Measures], hubs: Named, copies: Named
) -> list[Finding]:
    return [
        *_cone(measures),
        *_spread(measures),
        *_dimensions(measures),
        *_bits(measures),
        *_gap(measures),
        *_hubs(measures, hubs),
        *_copies(measures, copies),
        *_languages(measures),
        *map(Finding, _too_few_rows(measures, by_language)),
        Finding(
            "None of this proves that a correction helps you: a more even space can score better "
            "or worse, and one that looks healthy can still gain much. The largest gains in "
            "search come from judgements, which say what documents answer a query. From about "
            "a hundred judged queries, compare tests every correction and keeps the best.",
            ("search",),
        ),
    ]


def as_python(remedy: Remedy, width: int) -> str:
    search = 'skiso.compare(queries, relevance, task="search", corpus=X'
    return {
        "search": f"{search})",
        "bytes": f"skiso.Rotator().fit(X)  # Or: {search}, max_bytes={max(width // 8, 1)})",
        "hubs": "skiso.CorpusAdapter().fit(queries, corpus=X)",
        "topics": f"skiso.NeighborWhitener({min(width, 64)}).fit(X)",
        "zca": 'skiso.Whitener(method="zca", regularization=10).fit(X)',
        "duplicates": 'skiso.compare(pairs, matches, task="duplicates")',
        "languages": "skiso.PerLanguage().fit(X, language=language)",
    }[remedy]


def _cone(m: Measures) -> Iterator[Finding]:
    cosine = f"two random rows have a cosine of {m['mean_cosine']:z.2f} on average."
    if m["mean_cosine"] < 0.1:
        yield Finding(f"The vectors share no common direction: {cosine}")
        return
    is_narrow = m["mean_cosine"] >= 0.5
    shape = "lie in a narrow cone" if is_narrow else "lean towards a common direction"
    yield Finding(
        f"The vectors {shape}: {cosine} So a cosine of that size means unrelated, and a threshold "
        "from another model will not fit. Subtracting the documents' mean tends to make search "
        "worse. What helps is to give the queries a mean of their own, and to lower the scores of "
        "hubs, the documents that are near to too many queries."
        + " If the model was not tuned for similarity, whiten it gently instead."
        * is_narrow,
        ("hubs", "zca") if is_narrow else ("hubs",),
    )


def _spread(m: Measures) -> Iterator[Finding]:
    if m["effective_rank"] is None:
        yield Finding(
            "All rows are identical, so there is no spread to measure. Check that the right "
            "column was read, and that the texts were not all cut to their prompt."
        )
        return
    found = (
        f"The variance fills about {m['effective_rank']:.0f} of {m['width']} dimensions, and the "
        f"strongest direction holds {m['top_component_share']:.0%} of it."
    )
    if m["effective_rank"] > 0.8 * m["width"] or m["hubness"] is None:
        yield Finding(found)
        return
    yield Finding(
        f"{found} The strong directions hold the topics, so do not flatten or remove them before "
        "clustering. For tighter clusters, damp what differs between near neighbours instead.",
        ("topics",),
    )


def _dimensions(m: Measures) -> Iterator[Finding]:
    rogue, outliers = m["rogue_dimensions"], m["outlier_dimensions"]
    if rogue:
        yield Finding(
            f"{_are(rogue)} rogue, with {m['rogue_share']:.0%} of the mean cosine. That drowns out "
            "the rest in search and in clustering, and is usual in a model that was not tuned "
            "for similarity. A gentle whitening gained more there than zeroing such dimensions.",
            ("zca",),
        )
    if harmless := sorted(set(outliers) - set(rogue)):
        yield Finding(
            f"{_are(harmless)} large in every row. That adds about the "
            "same to every cosine, and needs no remedy: zeroing such dimensions gained nothing."
        )
    if not rogue and not outliers:
        yield Finding("No single dimension dominates: there are no rogue or outlier dimensions.")


def _bits(m: Measures) -> Iterator[Finding]:
    bits, width = m["informative_sign_bits"], m["width"]
    found = f"Stored as signs, at most {bits:.0f} of a vector's {width} bits carry information"
    if bits >= 0.95 * width:
        yield Finding(f"{found}, so the signs are well balanced.")
        return
    loss = "much" if bits < 0.7 * width else "some"
    yield Finding(
        f"{found}: the rest are the same in most rows. {_how_usual(m, 'informative_sign_bits')}If "
        f"you want a binary index, which is 32 times smaller, it would lose {loss} quality "
        "needlessly. Centre and rotate the vectors first.",
        ("bytes",),
    )


def _gap(m: Measures) -> Iterator[Finding]:
    if (gap := m.get("query_gap")) is None:
        return
    found = f"their means differ by {gap:.0%} of the usual distance between two documents."
    if gap < 0.2:
        yield Finding(f"Queries and documents lie together: {found}")
        return
    yield Finding(
        f"Queries lie apart from the documents: {found} {_how_usual(m, 'query_gap')}Documents that "
        "merely resemble a query in style can outrank those that answer it. Giving each side its "
        "own mean closes the gap, and more often helps than harms.",
        ("hubs",),
    )


def _hubs(m: Measures, hubs: Named) -> Iterator[Finding]:
    if m["hubness"] is None:
        return
    by_queries = m.get("query_hub_share") is not None
    named = "; ".join(f"{_quoted(hub['name'], hub['row'])} ({hub['share']:.1%})" for hub in hubs)
    found = f"The rows most often in the top {N_NEIGHBOURS} of "
    found += f"{'a query' if by_queries else 'another row'} are {named}."
    even = N_NEIGHBOURS / (m["rows"] - m["duplicate_rows"])
    if m["hubness"] < 1.5 and not (by_queries and m["query_hub_share"] >= max(0.05, 5 * even)):
        yield Finding(f"Nearest neighbours show no strong hubs. {found}")
        return
    yield Finding(
        f"A few hubs are near to very many others. {_how_usual(m, 'hubness')}{found} Hubs turn up "
        "in searches where they do not belong. Delete any that are boilerplate. From a sample of "
        "your queries, skiso can learn to lower the scores of the rest.",
        ("hubs",),
    )


def _copies(m: Measures, copies: Named) -> Iterator[Finding]:
    def examples(are_equal: bool) -> str:
        return "; ".join([_both(own) for own in copies if own["equal"] == are_equal][:2])

    if n_repeats := m["duplicate_rows"]:
        named = f", such as {examples(True)}" if examples(True) else ""
        yield Finding(
            f"{n_repeats:,} of {m['rows']:,} rows repeat an earlier row{named}. Repeats fill up "
            "search results, inflate clusters and waste storage, so keep one of each."
        )
    if share := m["near_copy_share"]:
        yield Finding(
            f"About {share:.1%} of the rows have a near copy, such as {examples(False)}. These "
            "also crowd out other results. To find the cosine above which you can merge two rows, "
            "mark a few hundred close pairs as the same or not.",
            ("duplicates",),
        )
    if n_zeros := m["zero_rows"]:
        yield Finding(
            f"{n_zeros:,} of {m['rows']:,} rows are zero, as empty texts can be. No search will "
            "find them, so drop them or encode them again."
        )


def _languages(m: Measures) -> Iterator[Finding]:
    if m.get("language_variance") is None:
        return
    variance = f"{m['language_variance']:.0%} of the variance lies between the languages' means"
    own, chance = m["same_language_neighbours"], m["same_language_by_chance"]
    if own is None:
        yield Finding(f"{variance}.")
        return
    excess = (own - chance) / (1 - chance) if chance < 1 else 0
    degree = "strongly" if excess >= 0.6 else "somewhat" if excess >= 0.2 else "hardly"
    found = (
        f"The vectors {degree} group by language: {own:.0%} of a row's neighbours share its "
        f"language, against {chance:.0%} by chance, and {variance}."
    )
    if degree == "hardly":
        yield Finding(found)
        return
    yield Finding(
        f"{found} Search will favour the query's language, and clusters will follow language. "
        "Centring each language helped untuned models to find translations, and left a tuned "
        "one as it was.",
        ("languages",),
    )


def _too_few_rows(m: Measures, by_language: dict[Any, Measures]) -> Iterator[str]:
    enough = ROWS_PER_DIMENSION * m["width"]
    distinct = _distinct(m)
    if distinct < enough:
        even = (distinct - 1) / (distinct + m["width"])
        yield (
            f"Too few rows to trust IsoScore, effective rank and the partition scores: with "
            f"{distinct:,} distinct rows even a perfectly round cloud has an IsoScore near "
            f"{even:.2f}. They settle from about {enough:,} rows."
        )
    elif small := [str(name) for name, own in by_language.items() if _distinct(own) < enough]:
        yield (
            f"Too few rows to trust IsoScore, effective rank and the partition scores for "
            f"{', '.join(small)}: they read low under about {enough:,} distinct rows."
        )
    if m["hubness"] is None:
        yield (
            f"Too few rows for measures of neighbours, which need {MIN_NEIGHBOUR_ROWS} distinct "
            "ones. The mean cosine and the odd dimensions are rough too."
        )


def _how_usual(m: Measures, name: str) -> str:
    return "" if GLOSSARY[name].mark(m[name]) else "That is usual. "


def _both(copy: dict[str, Any]) -> str:
    first, second = (_quoted(copy[f"{own}name"], copy[f"{own}row"]) for own in ("", "other_"))
    if first == second:
        return f"{first} (rows {copy['row']} and {copy['other_row']})"
    return f"{first} and {second}"


def _distinct(m: Measures) -> int:
    return m["rows"] - m["duplicate_rows"]


def _are(dimensions: list[int]) -> str:
    if len(dimensions) == 1:
        return f"Dimension {dimensions[0]} is"
    return f"Dimensions {', '.join(map(str, dimensions[:-1]))} and {dimensions[-1]} are"


def _quoted(name: str | None, row: int) -> str:
    """``repr`` spells out what a terminal would act on."""
    if name is None:
        return f"row {row}"
    words = " ".join(name.split())
    return repr(words if len(words) <= 60 else f"{words[:57]}...")
