"""Prints each ratio from one run: `make bench`. Name some of the benchmarks to run only those."""

import sys

from . import check, doctor, fits, idle_nodes, preview, running_pods, savings, shapes

BENCHMARKS = {
    "preview": preview.measure,
    "check": check.measure,
    "doctor": doctor.measure,
    "fits": fits.measure,
    "savings": savings.measure,
    "shapes": shapes.measure,
    "pods": running_pods.measure,
    "idle": idle_nodes.measure,
}

for name in sys.argv[1:] or BENCHMARKS:
    for what, ratio, goal in BENCHMARKS[name]():
        print(f"{ratio:6.2f}  {what}  (goal: {goal})", flush=True)
