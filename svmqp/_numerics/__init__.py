"""Floating-point, interval and rational arithmetic. It knows nothing of SVMs."""
