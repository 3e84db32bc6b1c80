"""The `attn` that pip installs: it becomes the package's own copy of the command.

It stands outside the package, since importing that, and so NumPy, takes longer than a translation.
"""

import os
import signal
import sys
from typing import NoReturn


def main() -> NoReturn:
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores these, which would be inherited.
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "attn", "attn"), ["attn", *sys.argv[1:]])
