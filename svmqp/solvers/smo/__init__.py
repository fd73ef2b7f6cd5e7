"""Sequential minimal optimisation. Start reading at `pairs.py`."""
