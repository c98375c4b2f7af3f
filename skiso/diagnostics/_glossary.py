"""What each measure means, and what is usual."""

from typing import Any, NamedTuple


class Entry(NamedTuple):
    meaning: str
    usual: str  # Where this is "A to B", a value outside is marked.

    def mark(self, value: Any) -> str:
        low, to, high = self.usual.partition(" to ")
        if not to or not low[0].isdigit() or value is None:
            return ""
        return "low" if value < float(low) else "high" if value > float(high) else ""


# The ranges are the lowest and highest that benchmarks/advice.py finds, rounded outwards.
USUAL = (
    "Usual: the range that two tuned encoders of width 384 have over six collections of texts.\n"
    "Outside it is not always bad, and vectors inside it can still gain from a correction."
)

GLOSSARY = {
    "rows": Entry("How many vectors there are", "any"),
    "width": Entry("How many dimensions each has", "any"),
    "mean_cosine": Entry("Cosine of two random rows; 1 if all align", "0.08 to 0.88"),
    "rogue_dimensions": Entry("Those that make much of that cosine alone", "none"),
    "rogue_share": Entry("Their part of the mean cosine", "0"),
    "isoscore": Entry("How evenly the variance spreads, 0 to 1", "0.09 to 0.30"),
    "partition_isotropy": Entry("Emptiest direction over fullest, 0 to 1", "0.15 to 0.56"),
    "partition_uniformity": Entry("How alike all directions are; more is evener", "16 to 64"),
    "effective_rank": Entry("How many dimensions the variance fills", "80 to 210"),
    "top_component_share": Entry("Part of the variance in one direction", "0.03 to 0.09"),
    "outlier_dimensions": Entry("Those that are large in every row", "up to 3"),
    "informative_sign_bits": Entry("Bits of use if only signs are stored", "120 to 370"),
    "hubness": Entry("How much a few rows are everyone's neighbours", "1.0 to 3.7"),
    "duplicate_rows": Entry("Rows equal to an earlier row", "up to 1 in 80"),
    "near_copy_share": Entry("Fraction of rows with an almost equal one", "0 to 0.19"),
    "zero_rows": Entry("Rows of zeros, often from empty texts", "0"),
    "query_document_cosine": Entry("Cosine of a random query and document", "0.09 to 0.81"),
    "query_gap": Entry("From mean query to mean document; 1 is far", "0.18 to 0.53"),
    "query_hub_share": Entry("Queries whose top 10 holds the commonest hit", "0.02 to 0.09"),
    # For these, "usual" is what well mixed languages have.
    "language_variance": Entry("Part of the variance between languages", "near 0"),
    "same_language_neighbours": Entry("Neighbours in a row's own language", "near chance"),
    "same_language_by_chance": Entry("What that would be by chance", "any"),
}
