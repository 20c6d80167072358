"""One reader a file format, each giving lines that know their place."""
