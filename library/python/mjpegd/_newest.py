"""newest(), which reads ahead so that a slow consumer skips what is old."""

import os
import threading
from collections.abc import Callable, Generator, Iterator
from typing import Generic, TypeVar

from ._errors import Error

T = TypeVar("T")


class _Reader(Generic[T]):
    """Runs through the items on a thread of its own, and keeps only the last."""

    def __init__(self, items: Iterator[T]) -> None:
        self._changed = threading.Condition()
        self._item: T | None = None
        self._ended = False
        self._failure: Exception | None = None
        threading.Thread(target=self._run, args=(items,), name="mjpegd watch", daemon=True).start()

    def take(self) -> T | None:
        """Waits for a new item. After the last, it raises what ended them, or gives None."""
        with self._changed:
            self._changed.wait_for(lambda: self._item is not None or self._ended)
            item, self._item = self._item, None
        if item is None and self._failure is not None:
            raise self._failure
        return item

    def _run(self, items: Iterator[T]) -> None:
        try:
            for item in items:
                with self._changed:
                    self._item = item
                    self._changed.notify()
        except Exception as failure:
            self._failure = failure
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify()


def newest(items: Iterator[T], interrupt: Callable[[], None]) -> Generator[T, None, None]:
    """Yields the latest of the items that have come since the last one that it yielded.

    When the consumer leaves, `interrupt` must make `items` end or fail.
    """
    reader, process = _Reader(items), os.getpid()
    try:
        while (item := reader.take()) is not None:
            yield item
            if os.getpid() != process:
                raise Error("watch stays with the process that began it: call it after the fork")
    finally:
        # A forked child shares the connection, and must not end it for its parent.
        if os.getpid() == process:
            interrupt()
