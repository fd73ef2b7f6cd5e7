"""The optimum in rational arithmetic."""
