"""PDF. It holds only letters and lines at places, so words, columns and tables are found from those."""
