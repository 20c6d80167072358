"""Runs from files: one task, a batch, or a batch on many machines."""
