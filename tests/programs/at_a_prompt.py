"""Types a line at the prompt of a shell that a command starts on a terminal: `at_a_prompt.py LINE COMMAND...`."""

import contextlib
import os
import pty
import signal
import sys

line, *command = sys.argv[1:]
child, terminal = pty.fork()
if not child:
    os.execvpe(command[0], command, os.environ | {"PS1": "ready> ", "HISTFILE": ""})
signal.alarm(40)
shown = b""
with contextlib.suppress(OSError):  # the terminal has closed
    while text := os.read(terminal, 4096):
        shown += text
        if line and b"ready> " in shown:
            os.write(terminal, f"{line}; exit\n".encode())
            line = ""
sys.stdout.buffer.write(shown)
