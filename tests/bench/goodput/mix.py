"""The jobs of the campaign. Every job has two whole nodes."""
from typing import NamedTuple


class Kind(NamedTuple):
    jobs: int
    fault: str
    style: str = "saves"
    parts: int = 1
    units: int = 40  # of each part
    minutes: int = 2  # of the time limit


MIX = {
    "healthy": Kind(12, "none"),
    "oom": Kind(2, "oom", parts=4, units=10),
    "hang": Kind(2, "hang"),
    "dead-rank": Kind(2, "dead-rank"),
    "bad-node": Kind(2, "bad-node"),
    "preemption": Kind(2, "preemption"),
    "time-limit": Kind(2, "none", units=100, minutes=1),
    "preemption, cannot save": Kind(2, "preemption", "cannot-save"),
    "time-limit, cannot save": Kind(2, "none", "cannot-save", units=100, minutes=1),
    "time-limit, loop": Kind(2, "none", "prints", parts=10, units=10, minutes=1),
}
