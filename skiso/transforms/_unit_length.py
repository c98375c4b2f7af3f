"""The last step of a correction that was chosen by cosine."""

from sklearn.preprocessing import Normalizer

from skiso._core.base import Saved


class UnitLength(Saved, Normalizer):
    """The ``Normalizer`` that ``compare`` puts after a winner.

    It has a class of its own so that an export can tell it from a user's. A target that cannot
    normalize leaves this one out, with a warning, where it would refuse the other.
    """
