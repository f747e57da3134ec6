"""Runs the job one way, and prints its figures as JSON: measure.py plain|careful|torchrun|xbatch TORCH."""
import json
import os
import signal
import sys
import time
from pathlib import Path

from common import run, text, until
from schedule import FAULTS, HANG_SECONDS, RANKS, UNITS, right_result

HERE = Path(__file__).parent
# With the start and the end of the labs, this keeps the benchmark to 15 minutes.
DEADLINE_SECONDS = UNITS + 330
RIVAL_SECONDS = 60
COMMANDS = {
    "plain": ["sbatch", HERE / "plain.sh"],
    "careful": ["sbatch", HERE / "careful.sh", str(HANG_SECONDS)],
    "torchrun": ["sbatch", HERE / "torchrun.sh"],
    "xbatch": [
        "xbatch",
        "--x-on-failure=restart",
        "--x-on-stall=restart",
        f"--x-stall-timeout={HANG_SECONDS}s",
        "--x-spare-nodes=1",
        "--x-progress-files=checkpoint",
        HERE / "plain.sh",
    ],
}
RIVAL = ["as-other", "sbatch", f"--nodes={RANKS}", "--exclusive", "--time=2", f"--wrap=sleep {RIVAL_SECONDS}"]


def queue() -> dict[tuple[str, str], int]:
    """Gives the nodes of each user's job in each state."""
    lines = run("squeue", "--noheader", "--format=%u %T %D").splitlines()
    return {(user, state): int(nodes) for user, state, nodes in map(str.split, lines)}


def journal() -> list[dict]:
    # The last line may be half written.
    return [json.loads(line) for line in text("journal").split("\n")[:-1]]


def cut_power_when_due() -> None:
    fault = next(fault for fault in FAULTS if fault.kind == "dead node")
    units = journal()
    if units and units[-1]["done"] >= fault.unit and not text("struck dead node"):
        Path("struck dead node").write_text(str(time.time()))
        # torchrun may give any rank to the first node, so this counts in Slurm's order.
        run("as-admin", "power", "off", sorted(units[-1]["nodes"])[fault.rank])


def pause_after(kind: str, end: float) -> dict | None:
    """Gives the time from a fault to the start of the next unit that was finished, or else to the end."""
    if not text(f"struck {kind}"):
        return None
    struck = float(text(f"struck {kind}"))
    resumed = next((unit["resumed"] for unit in journal() if unit["resumed"] > struck), None)
    return {"seconds": (resumed or end) - struck, "over": resumed is not None}


def main(way: str, torch: str) -> None:
    # A command that never returns must not hold up the benchmark.
    signal.alarm(DEADLINE_SECONDS + 30)
    os.environ["PATH"] += f":{HERE}:{torch}/bin"
    run(*COMMANDS[way])
    submissions = 1
    node_seconds = 0.0
    began = now = until(lambda: ("lab", "PENDING") not in queue())
    while not text("result") and now < began + DEADLINE_SECONDS:
        jobs = queue()
        if not any(user == "lab" for user, _ in jobs) and not text("result"):
            run(*COMMANDS[way])
            submissions += 1
        # Only one rival is ahead of a job that is submitted again.
        if ("other", "PENDING") not in jobs and ("lab", "COMPLETING") not in jobs:
            run(*RIVAL)
        cut_power_when_due()
        time.sleep(0.5)
        before, now = now, time.time()
        node_seconds += jobs.get(("lab", "RUNNING"), 0) * (now - before)

    result = text("result")
    if result and result != right_result():
        sys.exit(f"the result of {way} is wrong")
    units = journal()
    print(json.dumps({
        "way": way,
        "finished": bool(result),
        "done": units[-1]["done"] if units else 0,
        "seconds": now - began,
        "node_seconds": node_seconds,
        "submissions": submissions,
        "pauses": {fault.kind: pause_after(fault.kind, now) for fault in FAULTS},
    }))


main(*sys.argv[1:])
