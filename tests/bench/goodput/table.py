"""Adds up the lines that campaign.py has printed for each way."""
import fileinput
import json

from mix import MIX

WAYS = "plain", "careful", "xbatch"
jobs = [json.loads(line) for line in fileinput.input()]


def total(field, way, kind):
    return sum(job[field] for job in jobs if job["way"] == way and kind in (job["kind"], "all"))


def goodput(way, kind):
    return f"{total('work', way, kind) / total('allocated', way, kind):.0%}"


print("| Kind | Jobs | Plain | Careful | xbatch |\n|---|---|---|---|---|")
for kind in *MIX, "all":
    count = sum(job["way"] == "plain" and kind in (job["kind"], "all") for job in jobs)
    cells = (f"{goodput(way, kind)}, {total('finished', way, kind)} finished, {total('false', way, kind)} false" for way in WAYS)
    print(f"| {kind} | {count} |", " | ".join(cells), "|")
print("goodput:", ", ".join(f"{way} {goodput(way, 'all')}" for way in WAYS))
assert total("false", "xbatch", "all") == 0, "a job under xbatch looks finished, and its result is wrong"
