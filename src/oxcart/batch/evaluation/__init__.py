"""Task suites: running them, scoring them, and reporting on them."""
