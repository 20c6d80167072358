"""What `oxcart run` reads, all of it checked before a model loads."""
