"""Runs the campaign one way, and prints a line of JSON for each job: campaign.py plain|careful|xbatch."""
import json
import os
import random
import sys

from common import *
from mix import MIX
from rows import whole_result

HERE = os.path.dirname(__file__)
NODES, SEED = 2, 1

way = sys.argv[1]
os.environ["XBATCH_POLICY_PATH"] = HERE + "/site.toml"
names = [name for name, kind in MIX.items() for _ in range(kind.jobs)]
random.Random(SEED).shuffle(names)
jobs = {}
for number, name in enumerate(names):
    kind = MIX[name]
    script = ("careful" if way == "careful" else "plain") + ("-loop.sh" if kind.style == "prints" else ".sh")
    os.mkdir(str(number))
    job = run(
        "xbatch" if way == "xbatch" else "sbatch", "--parsable", f"-N{NODES}", "--exclusive", "--ntasks-per-node=1", "--mem=100", f"-t{kind.minutes}",
        "-p", "low" if kind.fault == "preemption" else "cancel", "-D", str(number),
        f"{HERE}/{script}", str(kind.parts), str(kind.units), kind.fault, kind.style)
    jobs[job] = number, name

# Only the preemptors use the partition that preempts. Each comes when its victim is halfway.
victims = [job for job, (_, name) in jobs.items() if MIX[name].fault == "preemption"]
while run("squeue", "-h"):
    for job in victims[:]:
        if "step 20" in text(f"{jobs[job][0]}/output"):
            run("sbatch", "-w", run("squeue", "-h", "-j", job, "-o", "%N"), "--exclusive", "-o", "/dev/null", "--wrap", "true")
            victims.remove(job)
    time.sleep(1)
until(lambda: time.sleep(1) or not re.search("RUNNING|PENDING", run("sacct", "-nPX", "-o", "State")))

for job, (number, name) in jobs.items():
    kind, result = MIX[name], f"{number}/result"
    attempts = [line.split("|") for line in run("sacct", "-nPXD", "-j", job, "-o", "ElapsedRaw,State").splitlines()]
    is_right = sorted(text(result).splitlines(keepends=True)) == whole_result(kind.parts, NODES, kind.units)
    looks_finished = os.path.exists(result) or attempts[-1][1] == "COMPLETED"
    print(json.dumps({
        "way": way, "kind": name, "finished": is_right, "false": looks_finished and not is_right,
        "work": is_right * kind.parts * kind.units * NODES, "allocated": NODES * sum(int(seconds) for seconds, _ in attempts),
    }))
