"""What each measure means, and what is usual."""

from typing import NamedTuple


class Entry(NamedTuple):
    meaning: str
    usual: str = ""


# The ranges are the lowest and highest that benchmarks/advice.py finds, rounded outwards.
USUAL = "Usual: the range over two tuned encoders on six collections."

GLOSSARY = {
    "rows": Entry("How many vectors there are", "any"),
    "width": Entry("How many dimensions each has", "any"),
    "mean_cosine": Entry("Cosine of two random rows; near 1 is a cone", "?"),
    "rogue_dimensions": Entry("Those that make much of that cosine alone", "none"),
    "rogue_share": Entry("Their part of the mean cosine", "0"),
    "isoscore": Entry("How evenly the variance spreads, 0 to 1", "?"),
    "partition_isotropy": Entry("Emptiest direction over fullest, 0 to 1", "?"),
    "partition_uniformity": Entry("How alike all directions are; more is evener", "?"),
    "effective_rank": Entry("How many dimensions the variance fills", "?"),
    "top_component_share": Entry("Part of the variance in one direction", "?"),
    "outlier_dimensions": Entry("Those that are large in every row", "none"),
    "informative_sign_bits": Entry("Bits of use if only signs are stored", "?"),
    "hubness": Entry("How much a few rows are everyone's neighbours", "?"),
    "duplicate_rows": Entry("Rows equal to an earlier row", "?"),
    "near_copy_share": Entry("Part of the rows with an almost equal one", "?"),
    "zero_rows": Entry("Rows of zeros, often from empty texts", "0"),
    "query_document_cosine": Entry("Cosine of a random query and document", "?"),
    "query_gap": Entry("From mean query to mean document; 1 is far", "?"),
    "query_hub_share": Entry("Queries whose top 10 holds the commonest hit", "?"),
    "language_variance": Entry("Part of the variance between languages", "0 if mixed"),
    "same_language_neighbours": Entry("Neighbours in a row's own language", "chance if mixed"),
    "same_language_by_chance": Entry("What that would be by chance", "1/languages"),
}
