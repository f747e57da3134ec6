#!/usr/bin/env python3
"""Does one unit of work a second, and saves when it gets USR1.

usage: count.py UNITS [STATE_FILE]
"""
import os
import signal
import sys
import time

units = int(sys.argv[1])
state = sys.argv[2] if sys.argv[2:] else "count.state"
asked_to_save = False


def ask_to_save(signum, frame):
    # The handler only takes note. The loop saves when its data are whole.
    global asked_to_save
    asked_to_save = True


signal.signal(signal.SIGUSR1, ask_to_save)
done = int(open(state).read()) if os.path.exists(state) else 0
print(f"starting at {done}", flush=True)

while done < units and not asked_to_save:
    time.sleep(1)
    done += 1

# Written under another name and then renamed, a state file is never half there.
with open(state + ".new", "w") as f:
    f.write(str(done))
os.replace(state + ".new", state)
print(f"finished at {done}" if done == units else f"saved at {done}", flush=True)
