"""Runs one seed."""

import time
import traceback
from collections import Counter
from random import Random

from sandbox.box import Sandbox

from .diagnosis import diagnosis
from .starts import draw_start
from .steps import draw_step
from .taking import finish, take
from .world import World


def run(sandbox, seed, count, report=lambda line: None):
    """Gives how many steps had each outcome. A failure names its seed, its steps, and the state that they left."""
    world, outcomes, taken = World(sandbox, seed), Counter(), []
    try:
        for number in range(1, count + 1):
            rng, began = Random(f"{seed}/{number}"), time.monotonic()
            if world.is_empty:
                name = None if world.makes_the_cluster else world.cluster.description["name"]
                world.write(draw_start(rng, name, world.adoptable()))
            step = draw_step(rng, world.seen(), is_empty=world.is_empty)
            taken.append(f"{number:3}. {f'{world.draft}; ' if world.is_empty else ''}{step}")
            outcome = take(world, step)
            assert not world.google.failures, "A stand-in failed."
            outcomes[outcome] += 1
            taken[-1] += f": {outcome}"
            report(f"{taken[-1]} ({time.monotonic() - began:.0f} s)")
        taken.append("     the last destroy")
        finish(world)
    except Exception as error:
        error.add_note("\n".join([f"Seed {seed} failed at the last of these steps:", *taken, diagnosis(world)]))
        raise
    return outcomes


def run_and_print(seed, count):
    """Runs the seed in a sandbox of its own. Gives its outcomes, or None if it failed."""
    with Sandbox() as sandbox:
        try:
            return run(sandbox, seed, count, lambda line: print(f"Seed {seed:<3}{line}", flush=True))
        except Exception:
            print(traceback.format_exc(), flush=True)
            return None
