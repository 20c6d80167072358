"""The loop, and the checks that stand around it."""
