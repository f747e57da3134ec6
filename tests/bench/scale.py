"""The same work at one and at ten times the size, on 16 nodes."""
import json

from common import *

WHOLE = "-N16", "--mem=3000"


def sizes(figure, measure, small):
    row(figure, measure(small), measure(10 * small))


def daemon_step(tasks):
    launch = f"-O -n{tasks} load daemon"
    lines = output("xbatch", f"""
        a=$EPOCHREALTIME; /usr/bin/srun {launch}; b=$EPOCHREALTIME; srun --x-daemon {launch}; echo "$a $b $EPOCHREALTIME" $(pgrep -cx load)
        grep RssAnon /proc/$(pgrep -f '^xguard keep')/status""", *WHOLE).split()
    a, b, c, alive = map(float, lines[:4])
    return f"{c - b:.1f} s (plain srun {b - a:.1f} s), {alive:.0f} alive, keeper {int(lines[5]) / 1024:.1f} MB"


def checkpoint(tasks):
    job = submit("xbatch", f"srun -O -n{tasks} load saver", *WHOLE, "-p", "cancel", "--x-on-preempt=checkpoint")
    until(lambda: log(job).count("running") == tasks)
    began = time.time()
    run("preempt")
    took = until(lambda: "nodes go back early" in log(job) or "is ending" in log(job)) - began
    until(lambda: not run("squeue", "-h"))
    return f"{took:.1f} s, {len(re.findall('^saved', log(job), re.M))} saved"


def teardown(count):
    job = submit("xbatch", f"load tree {count}", "--mem=4000", "--x-stop-timeout=1s")
    until(lambda: "running" in log(job))
    began = time.time()
    run("scancel", job)
    return f"{until(lambda: 'killed what' in log(job)) - began:.1f} s"


def array(count):
    took = []
    for command in "sbatch", "xbatch":
        began = time.time()
        submit(command, "echo ${XBATCH_ATTEMPT-0}", f"--array=1-{count}", "--mem=100", "-o", f"{command}{count}.%a")
        took.append(until(lambda: time.sleep(0.2) or not run("squeue", "-h")) - began)
    guarded = sum(text(path) == "1\n" for path in glob.glob(f"xbatch{count}.*"))
    return f"{took[1]:.1f} s (sbatch {took[0]:.1f} s), {guarded} guarded"


def why(count):
    """A fifth of the tasks fail, with three kinds of error that each name their own sample."""
    work = 't=$SLURM_ARRAY_TASK_ID; case $((t % 15)) in 0) cat s$t.fq ;; 5) bwaa$t ;; 10) echo "error: bad read $t"; false ;; esac'
    os.mkdir(logs := f"why{count}")
    job = submit("xbatch", work, f"--array=1-{count}", "--mem=100", "-o", f"{logs}/%a")
    while run("squeue", "-h"):
        time.sleep(1)
    took, lines = timed("xctl", "why", job), run("xctl", "why", job).splitlines()
    assert lines[-1] == f"Next: xctl rerun {job}"
    return f"{took:.1f} s, {sum(max(len(line) - 1, 0) // 80 + 1 for line in lines)} rows of 80 columns"


def script(kilobytes):
    open("big.sh", "w").write("#!/bin/bash\nsleep 2; grep RssAnon /proc/$PPID/status; exit\n" + "echo some words of a long script\n" * (kilobytes * 1000 // 33))
    plain, ours = (min(timed(command, "-H", "big.sh") for _ in range(5)) for command in ("sbatch", "xbatch"))
    run("scancel", "--me")
    job = run("xbatch", "--parsable", "big.sh")
    until(lambda: "kB" in log(job))
    return f"{1000 * ours:.0f} ms (sbatch {1000 * plain:.0f} ms), guard {int(log(job).split()[1]) / 1024:.1f} MB"


def visit(tasks):
    job = submit("xbatch", f"srun -O -n{tasks} load saver", *WHOLE, "--x-stall-timeout=20s", "--x-on-stall=warn")
    until(lambda: "no sign of life" in log(job))
    took = timed("xctl", "status", job)
    run("scancel", job)
    until(lambda: not run("squeue", "-h"))
    return f"{took:.1f} s, and a stall's report has {log(job).count('xbatch:   ') + 1} lines"


def report(count):
    os.mkdir(box := f"box{count}")
    for job in range(count):
        event = {"v": 1, "job": str(job), "attempt": 1, "submission": f"{job:012x}", "cluster": "lab", "user": f"u{job % 500}", "account": f"a{job % 50}",
                 "partition": "main", "node": f"n{job % 999}", "nodes": 2, "cpus": 64, "gpus": 4, "mode": "observe"}
        lines = {"time": "2026-11-01T10:00:00Z", "kind": "stall", "would": "stall", "suspects": [event["node"]]}, {"time": "2026-11-01T12:00:00Z", "kind": "end"}
        open(f"{box}/{job}.x.jsonl", "w").write("".join(json.dumps(event | line, separators=",:") + "\n" for line in lines))
    began = time.time()
    reader = subprocess.Popen(["xctl", "report", box], stdout=subprocess.PIPE, text=True)
    assert f"stopped {count} jobs" in reader.stdout.read()
    peak = os.wait4(reader.pid, 0)[2].ru_maxrss
    return f"{time.time() - began:.1f} s, {peak / 1024:.0f} MB"


sizes("xctl status of a step of 100 and 1,000 tasks", visit, 100)
sizes("xctl report of 10,000 and 100,000 jobs", report, 10000)
sizes("Launch of a daemon step of 100 and 1,000 tasks", daemon_step, 100)
sizes("Checkpoint of a step of 100 and 1,000 tasks", checkpoint, 100)
sizes("Teardown of 1,000 and 10,000 processes, with stop-timeout=1s", teardown, 1000)
sizes("An array of 100 and 1,000 tasks", array, 100)
sizes("xctl why of an array of 1,000 and 10,000 tasks", why, 1000)
sizes("Submission of a script of 0.3 and 3 MB", script, 300)
