"""A daemon whose configuration file a test edits."""

import json
import signal

from harness import Test, eventually


def events(daemon, token=""):
    return json.loads(daemon.fetch(f"/events?token={token}"))["events"]


def await_event(daemon, token="", **wanted):
    """The latest that has those fields."""
    return eventually(lambda: [event for event in events(daemon, token)
                               if wanted.items() <= event.items()])[-1]


class ConfiguredTest(Test):
    def configured(self, text, *options, variables=None):
        self.config = self.file("mjpegd.toml", text.encode())
        return self.serve("--config", self.config, *options, variables=variables)

    def reload(self, daemon, text):
        """Returns the line of the log that tells how it went."""
        def outcomes():
            return [line for line in daemon.log().splitlines()
                    if "reloaded the configuration" in line or "still holds" in line]

        before = len(outcomes())
        self.config.write_text(text)
        daemon.process.send_signal(signal.SIGHUP)
        return eventually(lambda: outcomes()[before:])[0]
