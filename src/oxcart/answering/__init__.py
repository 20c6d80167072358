"""Around the model: evidence and examples before it, and checks after it."""
