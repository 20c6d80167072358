"""Workbooks. Calamine gives the values of their cells, and a module for each format tells how they look."""
