"""Support vector machines as explicit optimisation problems: solved, compared and proven.

    problem = svmqp.Classification(X, y, C=1.0, kernel=svmqp.RBF(gamma=0.5))
    solution = svmqp.solve(problem)
    svmqp.verify(solution)
    svmqp.compare(problem)

The public names are those in `__all__`, `svmqp.plots`, `svmqp.teaching` and `svmqp.testing`.
All else is private.
"""

import lazy_loader

__version__ = "0.2.0"

# The names in __init__.pyi are imported on first use, since SciPy and numba are slow to load.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
# `from svmqp import *` leaves out the subpackages.
__all__ = [name for name in __dir__() if name not in ("plots", "teaching", "testing")]
