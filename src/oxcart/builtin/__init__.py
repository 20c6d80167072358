"""The built-in tools, and the evidence that is gathered before the first model call."""
