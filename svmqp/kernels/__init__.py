"""Kernel functions, and Gram matrices that are computed tile by tile."""
