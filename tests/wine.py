"""What the tests need in order to run on Windows builds under Wine. Windows itself needs none of it.

Wine uses its own C++ and OpenMP runtimes unless WINEDLLOVERRIDES has `msvcp140,vcomp140=n`.
"""

import ctypes
import runpy
import sys
import time
from functools import partial

TICK_S = 1 / 64


def is_wine():
    return sys.platform == "win32" and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")


def stands_in_for(library):
    """Whether Wine loads its own version of a library in place of Microsoft's."""
    return is_wine() and b"Wine builtin DLL" in ctypes.string_at(ctypes.CDLL(library)._handle, 128)


def module_command(name):
    """`python -m name`, in a process that is prepared as this one is."""
    return [sys.executable, __file__ if is_wine() else "-m", name]


def prepare():
    if not is_wine():
        return
    # Dask waits for five equal readings of the clock, which ticks coarsely on Windows but not under Wine.
    time.time = partial(lambda fine: fine() // TICK_S * TICK_S, time.time)
    # Wine starts its desktop from the first process that needs it. If that is a command under test, the
    # desktop inherits the command's pipes and keeps them open, so the test waits for ever.
    ctypes.CDLL("user32").GetDesktopWindow()
    if stands_in_for("msvcp140") and not stands_in_for("ucrtbase"):
        # The two disagree on the layout of a FILE. Under `python -u`, the warning that ONNX Runtime prints
        # on import overwrites the lock of C's stderr, and the next decoder that prints there crashes.
        # With the two buffer pointers cleared, text goes through fputc instead.
        stream = ctypes.CDLL("ucrtbase")["__acrt_iob_func"]
        stream.restype = ctypes.c_void_p
        ctypes.memset(stream(2), 0, 2 * ctypes.sizeof(ctypes.c_void_p))


if __name__ == "__main__":
    prepare()
    runpy.run_module(sys.argv.pop(1), run_name="__main__")
