"""Tables as people save them, made ready for SQL."""
