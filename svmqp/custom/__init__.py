"""A user's own model in cvxpy: its conic form, its answers and its dual."""
