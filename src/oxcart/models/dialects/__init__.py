"""How a model's prompts and calls are written: rendering, parsing and grammars, all pure."""
