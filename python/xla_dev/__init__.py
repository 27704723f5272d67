"""xla-dev is a native program. This package starts it, and runs it in a CI job."""

import os


def find_program() -> str:
    """The program of this installation, which pip puts in a `bin` above or beside the package."""
    folder = os.path.dirname(os.path.abspath(__file__))
    while folder != "/":
        folder = os.path.dirname(folder)
        if os.path.isdir(os.path.join(folder, "libexec/xla-dev")):
            return os.path.join(folder, "bin/xla-dev")
    raise FileNotFoundError(
        "the program xla-dev is not beside its package; install the wheel again"
    )
