"""Random points, kernels and sizes, at three levels of roughness."""

import math
import random
from fractions import Fraction

import numpy as np

from soundness.kernels import gram
from soundness.rationals import floats

PLAIN, ROUGH, EXTREME = range(3)
LINEAR, STORED = ("Linear",), ("Precomputed",)
_EXTREME_POWERS = (-170, -160, -150, -100, -80, -50, -30, -20, -12, 12, 20, 30, 45, 49, 80, 100)


class Draw(random.Random):
    """Arrays hold Python's own numbers, so that long integers and Fractions stay exact."""

    def __init__(self, seed):
        super().__init__(seed)
        self.level = self.choices([PLAIN, ROUGH, EXTREME], [3, 3, 4])[0]

    def pick(self, *choices):
        return self.choice(choices)

    def chance(self, share, level=PLAIN):
        """True this often, from this level on."""
        return self.level >= level and self.random() < share

    def array(self, entry, *shape):
        return np.array([entry() for _ in range(math.prod(shape))], dtype=object).reshape(shape)

    def integers(self, low, high, *shape):
        return self.array(lambda: self.randint(low, high), *shape)

    def numbers(self, *shape):
        """Small whole numbers, which make ties, or at times floats that use all their digits."""
        reach = self.pick(1, 2, 2, 3, 9)
        whole = self.integers(-reach, reach, *shape)
        if self.chance(0.3, ROUGH):
            return self.pick(whole / 10, self.array(self.gauss, *shape))
        return whole

    def scale(self, least=-170, most=100):
        """A factor from 10^least to 10^most."""
        if self.chance(0.6, EXTREME):
            power = self.pick(self.choice(_EXTREME_POWERS), self.randint(least, most))
            power = min(max(power, least), most)
            return self.pick(10.0**power, 2.0 ** math.trunc(power * math.log2(10)))
        return 2.0 ** self.randint(-14, 14) if self.level else 1

    def offset(self):
        """Whole numbers past 2⁵³ are more than floats can hold."""
        if self.chance(0.5, EXTREME):
            return self.pick(2**40, 10**15, 2**53, 17 * 10**17, 10**30, 1e12, -1e15)
        return 2 ** self.randint(3, 27 if self.level else 17)

    def distorted(self, values, most):
        """With near-duplicates, fractions, an offset or another scale."""
        if self.chance(0.2, ROUGH):
            power = self.pick(1, 4, 7, 9, 12, 14, 16, 30) if self.level == EXTREME else 4
            near = self.pick(10.0**-power, 10.0**-power, Fraction(1, 10**power))
            first, second = self.sample(range(len(values)), 2)
            values[first] = values[second] + self.integers(-1, 1, *values.shape)[0] * near
        if self.chance(0.12, ROUGH):
            values = values * Fraction(1, 3)
        if self.chance(0.25, ROUGH):
            values = values + self.offset()
        if self.chance(0.15, ROUGH):
            return values * self.array(lambda: self.scale(most=most), *values.shape[1:])
        return values * self.scale(most=most) if self.chance(0.35, ROUGH) else values

    def weights(self, count):
        choices = [self.integers(0, 3, count), self.integers(0, 3, count)]
        if self.level:
            choices += [choices[0] * Fraction(1, 3), choices[0] / 10]
            choices.append(self.array(lambda: 10.0 ** self.randint(-3, 2), count))
        if self.level == EXTREME:
            choices.append(self.array(lambda: self.scale(-20, 20), count))
        return self.choice(choices)

    def cost(self):
        if self.chance(0.5, ROUGH):
            return self.pick(2.0**-20, 2.0**30, self.scale(-98, 98), self.scale(-100, 100))
        return self.pick(1, 1, 1 / 16, 0.25, 0.5, 8, 10, Fraction(1, 10))

    def _vector_kernel(self, X):
        spread = float(max(abs(X - X[0]).flat))
        gamma = self.pick(0.5, 0.5, 0.01, 3, Fraction(1, 3) if self.level else 1)
        if self.chance(0.6) and 1e-14 < spread < 1e14:
            gamma = gamma / Fraction(spread) ** 2 if self.chance(0.1, ROUGH) else gamma / spread**2
        polynomial = "Polynomial", self.pick(2, 2, 3), self.pick(1, 0.25), self.pick(0, 1)
        if self.chance(0.3, ROUGH):
            polynomial = "Polynomial", self.pick(1, 2, 5), gamma, self.pick(0, 0.1, Fraction(1, 3))
        if float(max(abs(X).flat)) > 10 ** (48 / polynomial[1]):
            polynomial = LINEAR
        kernels = [LINEAR, polynomial, ("RBF", gamma), ("Laplacian", gamma)]
        if self.chance(0.1):
            first, second = self.sample([*kernels, ("Constant", self.pick(0.1, 2))], 2)
            return self.pick("Sum", "Product"), first, second
        return self.choices(kernels, [10, 3, 3, 1])[0]

    def _stored(self, K):
        """Exactly as it is, or rounded, and so perhaps slightly indefinite."""
        rounded = floats(K)
        way = self.pick("exact", "float64", "float64", "float32", "%g", "nudged")
        if way == "exact" or not self.level:
            return np.array([[Fraction(int(k.p), int(k.q)) for k in row] for row in K])
        if way == "float32" and abs(rounded).max() < 1e38:
            return rounded.astype(np.float32)
        if way == "%g":
            return np.array([[float(f"{k:g}") for k in row] for row in rounded])
        if way == "nudged":
            signs = self.integers(-1, 1, *K.shape)
            return rounded * (1 + (signs + signs.T) * self.pick(1e-15, 1e-13, 1e-10))
        return rounded

    def points(self, count):
        """X as lists, and a kernel."""
        if self.chance(0.01):
            words = ["".join(self.choices("ab", k=self.randint(1, 5))) for _ in range(count)]
            return words, ("Spectrum", self.pick(1, 2))
        if self.chance(0.005):
            sizes = self.integers(1, 4, count)
            rings = [{i: [(i + 1) % size] * (i > 0) for i in range(size)} for size in sizes]
            return rings, ("WeisfeilerLehman", 1)
        X = self.distorted(self.numbers(count, self.pick(1, 1, 2, 2, 3, 4)), most=48)
        if self.chance(0.02, ROUGH):
            return X.tolist(), self.pick(("Sigmoid", 0.5, 1), ("Function",))
        kernel = self._vector_kernel(X)
        if self.chance(0.2):
            return self._stored(gram(kernel, X)).tolist(), STORED
        return X.tolist(), kernel
