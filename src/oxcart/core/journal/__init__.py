"""The append-only log of a run, and conversations as lists of runs."""
