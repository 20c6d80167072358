"""From a typed function to a validated, executed call."""
