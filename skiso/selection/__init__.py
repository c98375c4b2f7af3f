"""Choosing a correction. ``_compare`` shows the flow, and ``tasks`` has a file per task."""

import lazy_loader

# Lazy, since the command line's help reads the catalogue and the names of the tasks.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
