"""Put a diagnosis's measures into plain sentences."""

from collections.abc import Iterator
from typing import Any

N_NEIGHBOURS = 10
MIN_NEIGHBOUR_ROWS = 100
ROWS_PER_DIMENSION = 10

Measures = dict[str, Any]


def findings(measures: Measures, by_language: dict[Any, Measures]) -> list[str]:
    return [
        *_cone(measures),
        *_spread(measures),
        *_dimensions(measures),
        *_bits(measures),
        *_rows(measures),
        *_languages(measures),
        *_too_few_rows(measures, by_language),
        "None of this says which correction helps: a more isotropic space can score better or "
        "worse. skiso.compare measures that on your task.",
    ]


def _cone(m: Measures) -> Iterator[str]:
    cosine = m["mean_cosine"]
    if cosine >= 0.5:
        shape = "lie in a narrow cone"
    elif cosine >= 0.1:
        shape = "lean towards a common direction"
    else:
        shape = "share no common direction"
    yield f"The vectors {shape}: two random rows have a cosine of {cosine:z.2f} on average."


def _spread(m: Measures) -> Iterator[str]:
    if m["effective_rank"] is None:
        yield "All rows are identical, so there is no spread to measure."
    else:
        yield (
            f"The variance fills about {m['effective_rank']:.0f} of {m['width']} dimensions, "
            f"and the strongest direction holds {m['top_component_share']:.0%} of it."
        )


def _dimensions(m: Measures) -> Iterator[str]:
    if rogue := m["rogue_dimensions"]:
        yield (
            f"{_dimension_list(rogue)} rogue, with {m['rogue_share']:.0%} of the mean cosine, "
            "which therefore overstates how alike the other dimensions are."
        )
    if outliers := m["outlier_dimensions"]:
        yield (
            f"{_dimension_list(outliers)} far out on average, by more than 3 standard "
            "deviations of all entries. OutlierDimensionRemover zeroes such outliers."
        )
    if not rogue and not outliers:
        yield "No single dimension dominates: there are no rogue or outlier dimensions."


def _bits(m: Measures) -> Iterator[str]:
    bits, width = m["informative_sign_bits"], m["width"]
    found = f"Stored as signs, at most {bits:.0f} of a vector's {width} bits carry information"
    if bits < 0.95 * width:
        yield (
            f"{found}: the rest are the same for most rows. Before binary quantization, apply "
            "Rotator, or let compare choose with max_bytes."
        )
    else:
        yield f"{found}, so the signs are well balanced."


def _rows(m: Measures) -> Iterator[str]:
    if (hubness := m["hubness"]) is not None:
        yield (
            f"A few hubs are the nearest neighbours of many rows (skewness {hubness:.1f}), so "
            "they may turn up in unrelated searches."
            if hubness >= 1.5
            else f"Nearest neighbours show no strong hubs (skewness {hubness:z.1f})."
        )
    if duplicates := m["duplicate_rows"]:
        yield f"{duplicates:,} of {m['rows']:,} rows repeat an earlier row, and weigh on any fit."
    if zeros := m["zero_rows"]:
        yield f"{zeros:,} of {m['rows']:,} rows are zero; their cosine with anything counts as 0."


def _languages(m: Measures) -> Iterator[str]:
    if m.get("language_variance") is None:
        return
    variance = f"{m['language_variance']:.0%} of the variance lies between the languages' means"
    own, chance = m["same_language_neighbours"], m["same_language_by_chance"]
    if own is None:
        yield f"{variance}."
        return
    excess = (own - chance) / (1 - chance) if chance < 1 else 0
    degree = "strongly" if excess >= 0.6 else "somewhat" if excess >= 0.2 else "hardly"
    yield (
        f"The vectors {degree} group by language: {own:.0%} of a row's neighbours share its "
        f"language, against {chance:.0%} by chance, and {variance}."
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


def _distinct(m: Measures) -> int:
    return m["rows"] - m["duplicate_rows"]


def _dimension_list(dimensions: list[int]) -> str:
    if len(dimensions) == 1:
        return f"Dimension {dimensions[0]} is"
    return f"Dimensions {', '.join(map(str, dimensions[:-1]))} and {dimensions[-1]} are"
