"""The work and its faults, which are the same in all ways."""
import hashlib
import os
import random
from typing import NamedTuple

RANKS = 3
# A unit is a second of work.
UNITS = int(os.environ.get("RECOVERY_UNITS", 540))
CHECKPOINT_UNITS = 5
# For the collective, the careful script's watchdog and xbatch's stall-timeout alike.
HANG_SECONDS = 15
SEED = 1


class Fault(NamedTuple):
    kind: str
    unit: int  # how many are done when it strikes
    rank: int


def draw_faults() -> list[Fault]:
    """Puts one fault into each quarter of the work, away from its ends, so that no two coincide."""
    chance = random.Random(SEED)
    kinds = ["signal", "exception", "hang", "dead node"]
    chance.shuffle(kinds)
    faults = []
    for place, kind in enumerate(kinds):
        unit = int((place + chance.uniform(0.2, 0.8)) * UNITS / len(kinds))
        # The first node, which runs the script, never dies.
        rank = chance.randrange(1 if kind == "dead node" else 0, RANKS)
        faults.append(Fault(kind, unit, rank))
    return faults


def share(state: str, unit: int, rank: int) -> str:
    return f"{state}:{unit}:{rank}"


def combine(shares: list[str]) -> str:
    return hashlib.sha256(" ".join(shares).encode()).hexdigest()


def right_result() -> str:
    state = ""
    for unit in range(UNITS):
        state = combine([share(state, unit, rank) for rank in range(RANKS)])
    return state


FAULTS = draw_faults()
