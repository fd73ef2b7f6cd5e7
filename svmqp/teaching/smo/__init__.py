"""SMO as the textbooks teach it, one pair at a time. The fast one is in `solvers/smo`."""
