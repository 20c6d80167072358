"""The user's files: where they may be read and written, and how they are understood."""
