"""The soundness test on any range of seeds: python tests/run_soundness.py FIRST COUNT

It prints each fault with its seed, and ends with the counts. For one seed it also prints the
problem, its optimum and the certificates.
"""

import argparse
import sys
import time
from collections import Counter

from soundness.rationals import floats, rounded
from soundness.trial import NO_TRUTH, Trial


def show(trial):
    print(trial.case)
    for certificate, facts in trial.certificates:
        parts = {name: part.tolist() for name, part in certificate.solution.parts.items()}
        print(f"\nAnswer: {parts}\n{certificate}")
        print(f"True primal {rounded(facts.primal)!r}, dual {rounded(facts.dual)!r}")
        print(f"Optimum {rounded(facts.optimum)!r}, |w|²/2 {rounded(facts.optima.half_norm)!r}")
        print(f"alpha {floats(facts.optima.alpha)}, b in {floats(facts.optima.b_ranges).tolist()}")


def main(first, count):
    counts = Counter()
    for seed in range(first, first + count):
        trial = Trial(seed).run()
        for kind, name, words in trial.faults:
            words = " ".join(words.split())
            print(f"seed {seed}, {trial.case.name}: {name[:60]}: {words}", flush=True)
            counts[kind, name] += 1
        counts.update(trial.counts)
        if count == 1:
            show(trial)
    totals = Counter()
    for heading in sorted({heading for heading, _ in counts}, reverse=True):
        print(f"\n{heading.capitalize()}")
        for (within, entry), number in counts.most_common():
            if within == heading:
                print(f"{number:11,}  {entry[:88]}")
                totals[heading] += number
    print(
        f"\n{count:,} problems, {totals['certificates by verdict']:,} certificates, "
        f"{totals['statements']:,} statements, {totals['false statements']:,} false statements, "
        f"{totals['crashes']:,} crashes, {totals['unsolved']:,} easy problems unsolved, "
        f"{counts['problems by outcome', NO_TRUTH]:,} problems whose truth was not found, "
        f"in {time.process_time():,.0f} CPU-seconds"
    )
    return int(any(totals[kind] for kind in ("false statements", "crashes", "unsolved")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    sys.exit(main(**vars(parser.parse_args())))
