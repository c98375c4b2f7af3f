"""Users' files: a source gives rows, ``header`` finds their table, ``columns`` its meaning."""
