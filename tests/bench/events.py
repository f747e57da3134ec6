"""What an event costs, and what it saves."""
from common import *


def both(figure, measure):
    row(figure, measure("sbatch"), measure("xbatch"))


def after_oom(command):
    job = submit(command, "srun bash -c '[ $SLURM_PROCID = 0 ] || hog; sleep 600'", "-N2", "--mem=100", "-t1")
    killed = until(lambda: re.search("Killed|out of memory", log(job)))
    return f"{idle() - killed:.1f} s"


def completing(command):
    options = ["--x-stop-timeout=3s"] if command == "xbatch" else []
    job = submit(command, "srun stubborn", "-N2", "-n4", *options)
    until(lambda: log(job).count("running") == 4)
    began = time.time()
    run("scancel", job)
    return f"{until(lambda: not run('squeue', '-h')) - began:.1f} s"


def preempted(command, setting, body, *options):
    """Returns the job, and when it was preempted."""
    job = submit(command, body, "-t10", *options, *([setting] if command == "xbatch" else []))
    until(lambda: re.search("running|starts", log(job)))
    time.sleep(10)
    began = time.time()
    run("preempt")
    return job, began


def grace_used(command):
    job, began = preempted(command, "--x-on-preempt=continue", "srun sh -c 'while echo running; do sleep 0.1; touch alive; done'", "-p", "cancel")
    until(lambda: not run("squeue", "-h"))
    return f"{max(os.stat('alive').st_mtime - began, 0):.1f} s"


def work_lost(command):
    for path in glob.glob("work.*") + glob.glob("state.*") + glob.glob("preemptor.out"):
        os.remove(path)
    job, began = preempted(command, "--x-on-preempt=checkpoint", "worker 600", "-p", "low")
    waited = until(lambda: text("preemptor.out")) - began
    lost = len(text("work.0").split()) - int(text("state.0") or 0)
    run("scancel", job)
    idle()
    return f"{lost} s lost, {waited:.1f} s waited"


def cost(event, tasks):
    options = {"preemption": ["-p", "cancel", "--x-on-preempt=checkpoint"], "time limit": ["-t1", "--x-on-timeout=checkpoint"], "OOM kill": []}[event]
    task = "sh -c '[ $SLURM_PROCID != $((SLURM_NTASKS - 1)) ] || { echo running; until [ -e go ]; do sleep 0.1; done; exec hog; }; exec load saver'" if event == "OOM kill" else "load saver"
    job = submit("xbatch", f"srun -O --ntasks-per-node={tasks} -n{2 * tasks} {task}", "-N2", "--mem=500", *options)
    until(lambda: log(job).count("running") == 2 * tasks)
    time.sleep(1)
    before = requests()
    if event == "preemption":
        run("preempt")
    open("go", "w").close()
    idle()
    time.sleep(3)
    idle()
    os.remove("go")
    return str(requests() - before)


both("From one rank's OOM kill to the job's end, with a limit of one minute", after_oom)
both("Time in COMPLETING of four ranks that ignore TERM (KillWait=30, stop-timeout=3s)", completing)
both("Use of a grace time of 20 s by a program with no handler (continue)", grace_used)
both("Work lost to a preemption, and the preemptor's wait (checkpoint)", work_lost)
for event in "preemption", "time limit", "OOM kill":
    row(f"All controller requests from one {event} to the job's end, with 1 and 32 tasks on each of two nodes", "", " and ".join(cost(event, n) for n in (1, 32)))
