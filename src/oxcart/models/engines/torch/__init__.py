"""Hugging Face transformers as an engine. It needs the `transformers` extra."""
