"""Data files and built-in examples."""
