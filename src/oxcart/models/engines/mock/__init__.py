"""Stand-ins for a model, to try tools and configurations without one."""
