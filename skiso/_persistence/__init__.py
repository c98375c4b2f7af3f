"""Saved models: versioned files that run no code when they are opened."""

from skiso._persistence.file import load, save

__all__ = ["load", "save"]
