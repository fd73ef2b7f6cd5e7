"""`check_qp`'s comparison of a user's matrices with a problem. `search.py` gives the outline."""
