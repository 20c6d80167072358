"""What `oxcart run` writes."""
