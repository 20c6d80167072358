"""One reader for every way in which models write calls."""
