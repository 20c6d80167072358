"""Model files: finding, downloading, converting and checking them."""
