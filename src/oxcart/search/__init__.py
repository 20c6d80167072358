"""Keyword search in Chinese and English."""
