"""Data from one format into another, passing through code and never through a model."""
