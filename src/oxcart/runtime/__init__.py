"""Where settings become a model, tools and a loop, and what surrounds a run."""
