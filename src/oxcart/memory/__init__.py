"""Long-term memory: Markdown files that people can read, and an index that is derived from them."""
