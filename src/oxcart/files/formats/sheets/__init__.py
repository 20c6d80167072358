"""Workbooks. Calamine gives the values of their cells, and `styles` tells how they look."""
