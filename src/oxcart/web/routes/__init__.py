"""The HTTP API, one module for each view of the page, and one for OpenAI's clients."""
