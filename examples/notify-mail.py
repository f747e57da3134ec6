#!/usr/bin/env python3
"""Mails the event on stdin. In a job script: #XBATCH --notify-command='notify-mail.py ADDRESS'"""

import json
import subprocess
import sys

event = json.load(sys.stdin)
subject = f"Job {event['job']}: {event['event']}"
# mail takes a line that starts with ~ for a command, so none starts with text from the job.
lines = [f"{event['name']}: {event['text']}", *event.get("details", [])]
body = "".join(f" {part}\n" for line in lines for part in line.splitlines())
subprocess.run(["mail", "-s", subject, sys.argv[1]], input=body, text=True, check=True)
