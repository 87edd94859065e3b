"""The package's own exceptions. A wrong argument raises TypeError or ValueError."""


class Error(Exception):
    """A picture could not be encoded or published."""


class DaemonError(Error):
    """The daemon refused something. `code` is its word for why, such as "unauthorized"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"
