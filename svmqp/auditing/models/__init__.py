"""Readers that put any tool's model into one form."""
