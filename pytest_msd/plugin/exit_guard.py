"""Keeps a compiled model from ending pytest with the exit code of a pass.

Fortran's STOP calls C's exit(0), which ends the process without a word to Python. Only a handler
in the C library sees that, and only glibc can take one back before Python shuts down.
"""

import atexit
import os
import signal
import sys
from collections.abc import Callable

_FAILED = 1
_PATIENCE_SECONDS = 5


def guard_exit_code(explain: Callable[[], None]) -> Callable[[], None]:
    """Turn C's exit(0) into exit(1), and return the function that stops doing so.

    Args:
        explain: Tells the user of any such exit, whatever its code.
    """
    if sys.platform != "linux":
        return lambda: None
    try:
        import ctypes
    except ImportError:
        return lambda: None
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "gnu_get_libc_version"):
        return lambda: None

    process = os.getpid()
    is_guarding = True

    def handle_exit(_argument: int | None, status: int) -> None:
        # A child of the model's may end as it likes.
        if not is_guarding or os.getpid() != process:
            return
        signal.alarm(0)
        try:
            explain()
        finally:
            if status % 256 == 0:
                # glibc goes on with the other handlers, so the model's files are still flushed.
                libc.exit(_FAILED)

    handler = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int)(handle_exit)
    libc["__cxa_atexit"](handler, None, handler)
    # Handlers run last first. If one of the model's threads exits while another holds Python's
    # lock, the handler above would wait for ever, so an alarm ends the process instead.
    libc["__cxa_atexit"](libc.alarm, ctypes.c_void_p(_PATIENCE_SECONDS), handler)

    def stop_guarding() -> None:
        nonlocal is_guarding
        is_guarding = False
        atexit.unregister(stop_guarding)
        # Handlers are removed by running them, which sets the alarm.
        timer = signal.getitimer(signal.ITIMER_REAL)
        libc["__cxa_finalize"](handler)
        signal.setitimer(signal.ITIMER_REAL, *timer)

    # A handler that outlived Python would crash the process.
    atexit.register(stop_guarding)
    return stop_guarding
