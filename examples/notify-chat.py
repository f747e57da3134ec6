#!/usr/bin/env python3
"""Posts the event on stdin to a chat's webhook. In a job script: #XBATCH --notify-command='notify-chat.py URL'"""

import json
import sys
import urllib.request

event = json.load(sys.stdin)
message = {"text": f"Job {event['job']} ({event['name']}): {event['text']}"}
request = urllib.request.Request(sys.argv[1], json.dumps(message).encode(), {"Content-Type": "application/json"})
urllib.request.urlopen(request, timeout=8).close()
