"""Custom models: a user's own convex model, with its dual, its solution and its certificate.

model -> compiled (cvxpy's conic form, with names) -> conic (search, bounds) -> certificate
"""
