"""From texts to vectors."""

from skiso.text._encoder import TextEncoder
from skiso.text._isotropic import IsotropicEncoder
from skiso.text._pooler import TokenPooler

__all__ = [
    "IsotropicEncoder",
    "TextEncoder",
    "TokenPooler",
]
