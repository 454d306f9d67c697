"""One stop at a time in the process. Everyone else waits at their next call."""

import asyncio
import concurrent.futures
import contextlib
import sys
import threading

from browser_debugger.control.clock import holding, inside_stop
from browser_debugger.control.home import Home


class Ticket:
    """A place in the queue of stops."""

    def __init__(self, home: Home | None) -> None:
        self.home = home
        self.thread = home.thread if home else threading.get_ident()
        self.over: concurrent.futures.Future[None] = concurrent.futures.Future()
        self.over.set_running_or_notify_cancel()  # so that a waiter cannot cancel it

    @property
    def abandoned(self) -> bool:
        return self.home is not None and not self.home.alive


class Turns:
    def __init__(self) -> None:
        self._queue: list[Ticket] = []
        self._stepping = False

    @property
    def busy(self) -> bool:
        return bool(self._queue)

    @property
    def first(self) -> Ticket | None:
        return next(iter(self._queue), None)

    def join(self, home: Home | None) -> Ticket:
        """Queue for a stop that will run on `home`. From now on, others wait."""
        self._queue.append(ticket := Ticket(home))
        return ticket

    def leave(self, ticket: Ticket) -> None:
        with contextlib.suppress(ValueError):
            self._queue.remove(ticket)
            self._stepping = getattr(sys.gettrace(), "__name__", "") == "trace_dispatch"
            ticket.over.set_result(None)

    def can_wait(self) -> bool:
        """False if waiting here would block the loop that a queued stop needs."""
        home, me = Home.here(), threading.get_ident()
        return bool(home and home.reachable) or all(t.thread != me for t in self._queue)

    def wait(self, until: Ticket | None = None) -> None:
        """Wait for the turn of a ticket, or with none until no stop is left."""
        while (first := self.first) and first is not until:
            if until is None and (inside_stop.get() or not self.can_wait()):
                return
            if first.abandoned:
                self.leave(first)
            else:
                _wait_for(first)
        if self._stepping:
            # Since Python 3.12, tracing reaches only the greenlet that switches it on.
            self._stepping, tracer = False, sys.gettrace()
            sys.settrace(None)
            sys.settrace(tracer)


def _wait_for(ticket: Ticket) -> None:
    home = Home.here()
    same_loop = home is not None and home is ticket.home
    # A stop on this loop holds its clock itself, once the input in flight has landed.
    with holding(home.loop) if home and not same_loop else contextlib.nullcontext():
        if home and home.reachable:
            home.wait(asyncio.wrap_future(ticket.over, loop=home.loop))
        else:
            concurrent.futures.wait([ticket.over], 0.5)


turns = Turns()
