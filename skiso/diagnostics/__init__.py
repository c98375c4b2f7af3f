"""What is odd about a set of vectors."""

from skiso.diagnostics._diagnose import diagnose
from skiso.diagnostics._diagnosis import Diagnosis

__all__ = ["Diagnosis", "diagnose"]
