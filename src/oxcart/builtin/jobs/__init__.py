"""Whole jobs. Code steers each, and the model at most answers small questions."""
