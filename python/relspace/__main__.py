"""The relspace command: that of the compiled program, with networks."""

import os
import signal
import sys

from . import _core
from ._embed import Network


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Transformers reads these when it is imported. A terminal still shows a download's progress.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if not os.isatty(2):
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    return _core.run_command_line(sys.argv[1:], Network.load)


if __name__ == "__main__":
    sys.exit(main())
