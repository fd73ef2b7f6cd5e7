"""Tools for teaching."""
