"""What `solve`, `verify`, `compare` and saving call for a custom model.

They import this module only once they are given one, because it loads cvxpy.
"""

from svmqp.custom.answer import CustomSolution
from svmqp.custom.certificate import CustomCertificate
from svmqp.custom.compare import CustomComparison, compare
from svmqp.custom.model import Custom
from svmqp.custom.saved import decode_solution, encode_solution
from svmqp.custom.solve import solve
from svmqp.custom.verify import verify

__all__ = [
    "Custom",
    "CustomCertificate",
    "CustomComparison",
    "CustomSolution",
    "compare",
    "decode_solution",
    "encode_solution",
    "solve",
    "verify",
]
