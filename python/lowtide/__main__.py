"""The `lowtide` command, which hands its process over to the native program."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and a program inherits that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = Path(__file__).with_name("bin") / "lowtide"
    os.execv(program, ["lowtide", *sys.argv[1:]])


if __name__ == "__main__":
    main()
