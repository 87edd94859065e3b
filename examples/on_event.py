"""Runs a command for each of a daemon's events that has one of the given types.

    python3 on_event.py http://127.0.0.1:8080 motion_began,signal_lost COMMAND [ARGUMENT...]

The command gets the event in variables such as EVENT_TYPE, EVENT_STREAM and EVENT_FILE. If the
daemon asks for a token, give that in the variable TOKEN.
"""

import http.client
import json
import os
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from typing import Any


def events(server: str) -> Iterator[dict[str, Any]]:
    """It never ends. After a break it goes on from the last event that it had."""
    headers = {"Accept": "text/event-stream"}
    if token := os.environ.get("TOKEN"):
        headers["Authorization"] = f"Bearer {token}"
    while True:
        request = urllib.request.Request(f"{server}/events", headers=headers)
        try:
            # The daemon sends something at least every 15 s.
            with urllib.request.urlopen(request, timeout=45) as answer:
                print(f"listening to {server}", file=sys.stderr)
                for line in answer:
                    if line.startswith(b"id:"):
                        headers["Last-Event-ID"] = line[3:].strip().decode()
                    elif line.startswith(b"data:") and line.endswith(b"\n"):
                        yield json.loads(line[5:])
        except (OSError, http.client.HTTPException) as error:
            if isinstance(error, urllib.error.HTTPError) and error.code < 500:
                sys.exit(f"{server} refuses: {error.read().decode()}")
            print(f"{server}: {error}; trying again", file=sys.stderr)
        time.sleep(1)


if len(sys.argv) < 4:
    sys.exit(__doc__)
for event in events(sys.argv[1].rstrip("/")):
    if event["type"] in sys.argv[2].split(","):
        fields = {f"EVENT_{key.upper()}": str(value or "") for key, value in event.items()}
        subprocess.run(sys.argv[3:], env=os.environ | fields, check=False)
