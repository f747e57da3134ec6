"""What the parts of the benchmark share."""
import glob
import os
import re
import subprocess
import time


def run(*argv, **options):
    return subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=True, **options).stdout.strip()


def timed(*argv, **options):
    began = time.perf_counter()
    run(*argv, **options)
    return time.perf_counter() - began


def until(condition):
    while not condition():
        time.sleep(0.02)
    return time.time()


def text(path):
    return open(path).read() if os.path.exists(path) else ""


def log(job):
    return text(f"slurm-{job}.out")


def submit(command, body, *options):
    return run(command, "--parsable", *options, input="#!/bin/bash\n" + body + "\n")


def idle():
    """Waits for every job to end, without a request that would be counted."""
    return until(lambda: not glob.glob(os.environ["LAB"] + "/spool/*/job*") and subprocess.run(["pgrep", "-x", "slurmstepd"], stdout=subprocess.DEVNULL).returncode)


def output(command, body, *options):
    job = submit(command, body + "\necho over", *options)
    until(lambda: log(job).endswith("over\n"))
    idle()
    return log(job).removesuffix("over\n")


def private_mb(pid):
    return int(re.search(r"RssAnon:\s+(\d+)", text(f"/proc/{pid}/status"))[1]) / 1024


def requests():
    counts = re.findall(r"((?:REQUEST|MESSAGE)_\w+).*count:(\d+)", run("sdiag"))
    return sum(int(count) for name, count in counts if not re.search("STATS|PING|REGISTRATION|EPILOG", name))


def row(figure, plain, ours):
    print(f"| {figure} | {plain} | {ours} |")
