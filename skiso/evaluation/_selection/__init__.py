"""The parts of ``compare``: its input, splits, candidates, tasks and statistics."""
