"""The Model Context Protocol: other programs' tools for an agent, and Oxcart's tools for other programs."""
