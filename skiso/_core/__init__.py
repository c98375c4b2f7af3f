"""Building blocks that every other layer shares. Nothing here is public."""
