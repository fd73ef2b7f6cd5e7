"""Conic programs: solving them, and bounding their optimum. Nothing here knows of SVMs."""
