"""Sets side by side what measure.py has printed for each way."""
import fileinput
import json
import math
from collections.abc import Iterable

from schedule import FAULTS, RANKS, UNITS


def effective(way: dict) -> int:
    """Without a result this is an upper bound, as if the rest of the work followed at once and met no fault."""
    percent = 100 * UNITS / (way["seconds"] + UNITS - way["done"])
    return round(percent) if way["finished"] else math.ceil(percent)


def pause(after: dict | None) -> str:
    if after is None:
        return "Not reached"
    return f"{after['seconds']:.1f} s" if after["over"] else f"Over {int(after['seconds'])} s"


def qualified(way: dict, words: str, figure: str) -> str:
    return figure if way["finished"] else f"{words} {figure}"


def row(figure: str, cells: Iterable[str]) -> None:
    print(f"| {figure} |", " | ".join(cells), "|")


ways = [json.loads(line) for line in fileinput.input()]
row("Figure", (way["way"] for way in ways))
print("|---" * (len(ways) + 1) + "|")
row("Effective time", (qualified(way, "At most", f"{effective(way)}%") for way in ways))
row("From the first start to the result", (qualified(way, "Over", f"{way['seconds']:.0f} s") for way in ways))
row(f"Units done, of {UNITS}", (str(way["done"]) for way in ways))
row(
    f"Node time, of which the work needs {RANKS * UNITS} s",
    (qualified(way, "Over", f"{way['node_seconds']:.0f} s") for way in ways),
)
row("Submissions", (str(way["submissions"]) for way in ways))
for kind, unit, rank in FAULTS:
    row(f"From the {kind} to work (unit {unit}, rank {rank})", (pause(way["pauses"][kind]) for way in ways))
print("effective time:", ", ".join(f"{way['way']} {effective(way)}%" for way in ways))
