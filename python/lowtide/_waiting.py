"""Running a native call so that its caller's thread can show progress and hear Ctrl-C."""

import queue
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, TypeVar

from lowtide._arguments import with_keywords
from lowtide.errors import LowtideError, UsageError

if TYPE_CHECKING:
    from lowtide._native import Control

T = TypeVar("T")

_POLL_SECONDS = 0.1
_QUIET_SECONDS = 0.5


class _StatusLine:
    """One line of stderr, which a quick call never shows."""

    def __init__(self) -> None:
        self._from = time.monotonic() + _QUIET_SECONDS
        self._width = 0

    def __call__(self, status: str) -> None:
        if time.monotonic() >= self._from:
            print(f"\r{status:<{self._width}}", end="", file=sys.stderr, flush=True)
            self._width = len(status)

    def erase(self) -> None:
        if self._width:
            print(f"\r{'':<{self._width}}\r", end="", file=sys.stderr, flush=True)


def _listener(progress: object) -> Callable[[str], object]:
    if progress is None:
        progress = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if isinstance(progress, bool):
        return _StatusLine() if progress else lambda status: None
    if callable(progress):
        return progress
    raise UsageError("progress is True, False or a function that takes a line of text")


def _settle(future: "Future[T]", work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)
    except BaseException:
        future.set_exception(InterruptedError("interrupted"))
        raise


class Waiter:
    """Does one piece of work on another thread. Any exception in the waiting thread, such as
    KeyboardInterrupt, stops the work at its next request and is raised once it has stopped."""

    def __init__(self, control: "Control", progress: object) -> None:
        self._control = control
        self._show = _listener(progress)
        self._errands: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = (
            queue.SimpleQueue()
        )

    def on_waiting_thread(self, errand: Callable[[], T]) -> T:
        """For the work to call. Spark's job group and scheduler pool belong to a thread."""
        future: Future[T] = Future()
        self._errands.put((future, errand))
        return future.result()

    def run(self, work: Callable[[], T]) -> T:
        future: Future[T] = Future()
        future.add_done_callback(lambda _: self._errands.put(None))
        thread = threading.Thread(target=_settle, args=(future, work), name="lowtide")
        thread.start()
        try:
            while not future.done():
                self._serve()
        except BaseException:
            self._stop(future)
            raise
        finally:
            if isinstance(self._show, _StatusLine):
                self._show.erase()
        try:
            return future.result()
        except LowtideError as error:
            error.args = (with_keywords(str(error)),)
            raise

    def _serve(self) -> None:
        from lowtide import _native

        try:
            errand = self._errands.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            errand = None
        if errand:
            _settle(*errand)
        if status := _native.take_status(self._control):
            self._show(status)

    def _stop(self, work: "Future[Any]") -> None:
        from lowtide import _native

        _native.set_stopped(self._control, True)
        while not work.done():
            if errand := self._errands.get():
                errand[0].set_exception(InterruptedError("interrupted"))
        _native.set_stopped(self._control, False)
