"""From texts to vectors."""

from skiso.text._encoder import TextEncoder
from skiso.text._pooler import TokenPooler

__all__ = [
    "TextEncoder",
    "TokenPooler",
]
