"""Where the built-in tools stop."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    seconds: float = 15.0
    """For one SQL query or one program."""
    memory_bytes: int = 2_000_000_000
    """For SQL with its tables, for one program, and for parsing one file."""
    reading_seconds: float = 120.0
    """For parsing one document, or loading one query's tables."""
    indexing_seconds: float = 30.0
    """For bringing the search index up to date. What is left waits for the next search."""
    text_bytes: int = 100_000_000
    document_bytes: int = 300_000_000
    """For a PDF, or a zipped document or workbook."""
    unzipped_bytes: int = 1_000_000_000
    table_bytes: int = 500_000_000
    result_rows: int = 1000
    output_bytes: int = 200_000_000
    """For the files that one program writes."""
    reserved_names: tuple[str, ...] = ()
    """File names that a tool must leave free, since the run will write them to its output folder."""
    unsearched: tuple[str, ...] = ()
    """The paths of files and folders in the workspace that a search passes over."""
    search: bool = True
    """If false, the workspace is never listed or searched, and a file is read only by its path."""
    hidden_files: bool = False
    """Whether hidden files and folders, and key files, are within reach."""
