"""`python -m xla_dev` becomes the program."""

import importlib.util
import os
import signal
import sys

from xla_dev import find_program

# Python ignores these, and the program and all that it starts would inherit that.
for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(ignored, signal.SIG_DFL)
# Whoever starts the tool with a Python that has JAX means that JAX, activated or not.
if importlib.util.find_spec("jax"):
    folder = os.path.dirname(sys.executable)
    os.environ["PATH"] = os.pathsep.join([folder, *os.get_exec_path()])
try:
    program = find_program()
    os.execv(program, [program, *sys.argv[1:]])
except OSError as error:
    print(f"xla-dev: {error}", file=sys.stderr)
    sys.exit(2)
