"""The test that `compare` puts each formulation's QP and cvxpy model through. See `check`."""
