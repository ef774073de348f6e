"""Standard input and output, made to behave on Windows as they do elsewhere."""

import io
import os
import sys


def use_utf8_output() -> None:
    """Switch standard output and error to UTF-8.

    Redirected output is in a legacy code page on Windows, which has no room for most titles.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def move_stdin() -> None:
    """Give `sys.stdin` a descriptor of its own, before a thread starts to wait on it.

    On Windows, loading numpy or scipy inspects descriptor 0, and hangs while that is being read.
    """
    sys.stdin = os.fdopen(os.dup(0), encoding="utf-8")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
