"""`make soak`: runs many seeds, and goes on after one that fails."""

import argparse
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from sandbox.tools import programs

from .runner import run_and_print

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.sandbox.soak", description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=range(1, 13))
    parser.add_argument("--steps", type=int, default=25, help="for each seed")
    parser.add_argument("--jobs", type=int, default=2, help="how many seeds run at once")
    arguments = parser.parse_args()

    programs.install()
    began = time.monotonic()
    with ProcessPoolExecutor(arguments.jobs) as processes:
        ends = processes.map(partial(run_and_print, count=arguments.steps), arguments.seeds)
        by_seed = dict(zip(arguments.seeds, ends, strict=True))
    outcomes = sum(filter(None, by_seed.values()), Counter())
    failed = [seed for seed, each in by_seed.items() if each is None]
    print(
        f"{outcomes.total()} steps in the seeds that passed: {dict(outcomes)}. Failed seeds: {failed or 'none'}. "
        f"It took {(time.monotonic() - began) / 60:.0f} minutes."
    )
    sys.exit(bool(failed))
