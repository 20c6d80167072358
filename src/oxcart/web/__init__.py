"""`oxcart serve`: the page, its HTTP API, and the agent as an OpenAI model."""
