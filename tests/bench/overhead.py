"""What a healthy job pays. The two sides take turns, and each figure is a median."""
import signal
from statistics import median

from common import *


def compare(figure, plain, ours, rounds):
    pairs = [(plain(), ours()) for _ in range(rounds)]
    a, b = (1000 * median(side) for side in zip(*pairs))
    # Each pair is compared by itself, since a machine's speed drifts.
    ratio, extra = median(y / x for x, y in pairs), 1000 * median(y - x for x, y in pairs)
    row(figure, f"{a:.1f} ms", f"{b:.1f} ms ({ratio:.2f}x, {extra:+.1f} ms)")


open("/tmp/stamp", "w").write('#!/bin/bash\n[[ -z $STAMP ]] || echo "export BEGAN=$EPOCHREALTIME"\n')
os.chmod("/tmp/stamp", 0o755)
open("job.sh", "w").write("#!/bin/bash\n#SBATCH --time=10\n" + "srun ./work --input data\n" * 50)
rule = '[[rule]]\nname = "r{0}"\nmatch = {{ partition = ["p{0}", "q{0}*"], account = "a{0}" }}\nset = {{ on-oom = "warn", max-restarts = 3 }}\n'
open("rules.toml", "w").write("".join(rule.format(i) for i in range(200)))
many = {**os.environ, "XBATCH_POLICY_PATH": os.path.abspath("rules.toml")}

for figure, env in ("A submission", None), ("A submission, with 200 more rules", many):
    compare(figure, lambda: timed("sbatch", "-H", "job.sh", env=env), lambda: timed("xbatch", "-H", "job.sh", env=env), 300)
    run("scancel", "--me")

turns = "".join(f'a=$EPOCHREALTIME; {side} /bin/true; echo "$a $EPOCHREALTIME"; ' for side in ("/usr/bin/srun", "srun"))
lines = output("xbatch", f"for i in {{1..200}}; do {turns} done").splitlines()
times = iter(float(b) - float(a) for a, b in map(str.split, lines))
compare("A step inside a job", times.__next__, times.__next__, 200)


def between(command, body, *options):
    began, ended = output(command, body, *options).split()
    return float(ended) - float(began)


start = 'echo "$BEGAN $EPOCHREALTIME"', "--export=ALL,STAMP=1"
compare("From the job's start to its first command", lambda: between("sbatch", *start), lambda: between("xbatch", *start), 51)
for figure, loop in (
    ("A script of 2,000 forks, one a line", "/bin/true\n" * 2000),
    ("The same in a counting loop", "for ((i = 0; i < 2000; i++)); do /bin/true; done"),
    ("A loop of 100,000 builtins", "for i in {1..100000}; do :; done"),
):
    body = f'a=$EPOCHREALTIME\n{loop}\necho "$a $EPOCHREALTIME"'
    compare(figure, lambda: between("sbatch", body), lambda: between("xbatch", body), 11)


body = 'a=$EPOCHREALTIME\n' + "/bin/true\n" * 2000 + 'echo "$a $EPOCHREALTIME"'
in_array = body, "--array=1", "-o", "slurm-%A.out"
compare(
    "2,000 forks in an array's task, with halt-after",
    lambda: between("sbatch", *in_array), lambda: between("xbatch", *in_array, "--x-halt-after=5"), 11,
)


def cpu_ns(pid):
    return sum(int(text(path).split()[0]) for path in glob.glob(f"/proc/{pid}/task/*/schedstat"))


def relay(pid, answers):
    began = time.monotonic_ns()
    os.kill(pid, signal.SIGUSR1)
    took = (int(answers.readline()) - began) / 1e9
    time.sleep(0.005)
    return took


os.mkfifo("answers")
job = submit("xbatch", "exec load echo >answers")
ours = open("answers")
theirs = subprocess.Popen(["tini", "-s", "--", "load", "echo"], stdout=subprocess.PIPE, text=True).stdout
guard, tini = int(ours.readline()), int(theirs.readline())
time.sleep(1)
row("Private memory of the batch guard", f"{private_mb(tini):.2f} MB (tini)", f"{private_mb(guard):.2f} MB")
before = cpu_ns(tini), cpu_ns(guard)
time.sleep(20)
row("An idle guard, of one core", f"{(cpu_ns(tini) - before[0]) / 2e8:.3f}% (tini)", f"{(cpu_ns(guard) - before[1]) / 2e8:.3f}%")
a, b = (1000 * median(side) for side in zip(*[(relay(tini, theirs), relay(guard, ours)) for _ in range(300)]))
row("Relaying a signal", f"{a:.2f} ms (tini)", f"{b:.2f} ms")
os.kill(tini, signal.SIGTERM)
run("scancel", job)
idle()

sizes = output("xbatch", "srun bash -c 'for n in 0 10000 90000; do load orphans $n; sleep 1; grep RssAnon /proc/$PPID/status; done'", "--mem=2000")
row("Private memory of a task's guard, after 0, 10,000 and 100,000 orphans", "", ", ".join(f"{int(kb) / 1024:.2f}" for kb in re.findall(r"\d+", sizes)) + " MB")

counts = []
for command in "sbatch", "xbatch":
    before = requests()
    output(command, "srun true; srun true", "-N2")
    time.sleep(1)
    counts.append(requests() - before)
row("Controller requests of a job with two steps", *counts)

printing = "echo $PPID; for i in {1..30}; do echo step $i; sleep 1; done"
counts = []
for command, options in ("sbatch", ()), ("xbatch", ("--x-stall-timeout=1m",)):
    before = requests()
    job = submit(command, printing, "-N2", *options)
    until(lambda: "step 5" in log(job))
    parent = int(log(job).split()[0])
    used = cpu_ns(parent)
    time.sleep(20)
    used = cpu_ns(parent) - used
    idle()
    time.sleep(1)
    counts.append(requests() - before)
row("Controller requests of a job that prints, with stall-timeout=1m", *counts)
row("Its guard, of one core", "", f"{used / 2e8:.3f}%")
