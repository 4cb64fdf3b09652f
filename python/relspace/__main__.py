"""The relspace command. `embed` runs here; the other commands are the compiled program's."""

import argparse
import json
import os
import signal
import sys
import time
import warnings
from pathlib import Path
from typing import NoReturn

from . import _core, _embed
from ._errors import Error, UsageError
from ._execution import execution
from ._timings import timings


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(_core.printable(message))


def as_line(message: object) -> str:
    return f"relspace: {_core.printable(str(message))}\n"


def embed_arguments(words: list[str]) -> argparse.Namespace:
    parser = Parser(
        prog="relspace embed",
        description="Write the patch tokens of a pretrained network as a feature file.",
        epilog="Example:\n  relspace embed photos -o photos.npz",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="images or folders of images")
    add("-o", "--output", required=True, metavar="FILE.npz")
    add(
        "--network",
        "--model",
        default=_embed.DEFAULT_NETWORK,
        help="hub name or folder (%(default)s)",
    )
    add("--pixels", type=int, default=_embed.DEFAULT_PIXELS, help="an image's area (%(default)s)")
    add("--classes", metavar="A,B,...", help="use only these classes")
    add("--group-by", metavar="REGEX", help="an image's group is this match in its path")
    add("--device", default="auto", help="auto, cpu or cuda")
    add("--threads", type=int, metavar="N", help="at most this many (all cores)")
    add("--memory", metavar="SIZE", help="has no effect: tokens always go through a scratch file")
    add("--seed", help=argparse.SUPPRESS)
    add("--skip-unreadable", action="store_true", help="go on without files that cannot be read")
    add("--timings", metavar="FILE.json", help="write how long each stage took")
    add("--json", action="store_true", help="JSON on standard output in place of text")
    return parser.parse_args(words)


def show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        line = f"Extracting features {done}/{total}" if done < total else ""
        print(f"\r\033[K{line}", end="", file=sys.stderr, flush=True)


def run_embed(arguments: argparse.Namespace) -> str:
    """Writes the feature file, and returns the text for standard output."""
    output = Path(arguments.output)
    if any(output.resolve() == Path(path).resolve() for path in arguments.inputs):
        raise UsageError(f"writing {output} would replace an input")
    _core.check_writable(arguments.output)
    with execution("cpu") as run:
        images = _core.Dataset.concatenate([_core.read_input(p, run) for p in arguments.inputs])
    if arguments.classes:
        images = images.with_classes(arguments.classes.split(","))
    if arguments.group_by:
        images.group_by(arguments.group_by)
    if arguments.threads:
        os.environ["OMP_NUM_THREADS"] = str(arguments.threads)  # PyTorch reads it when imported.
    network = _embed.Network.named(arguments.network, arguments.pixels, arguments.device)
    data = network.describe(images, arguments.skip_unreadable, show_progress)
    _core.write_features(data, arguments.output)
    sets, (rows, dimension) = len(data.names), data.descriptors.shape
    if arguments.json:
        counts = {"sets": sets, "descriptors": rows, "dimension": dimension}
        return json.dumps(counts | {"settings": data.extraction}, indent=2)
    return f"{sets} sets, with {rows} descriptors of dimension {dimension} in all."


def run_timed(arguments: argparse.Namespace) -> str:
    path = Path(arguments.timings)
    if any(path.resolve() == Path(o).resolve() for o in [*arguments.inputs, arguments.output]):
        raise UsageError(f"writing {path} would replace a file that this call also uses")
    _core.check_writable(arguments.timings)
    start = time.perf_counter()
    with timings() as stages:
        result = run_embed(arguments)
    # The rest went to starting up, loading the network and writing the tokens.
    seconds = time.perf_counter() - start - sum(stage["seconds"] for stage in stages)
    cpu_seconds = time.process_time() - sum(stage["cpu_seconds"] for stage in stages)
    stages.add("files", "host", seconds, cpu_seconds)
    path.write_text(json.dumps(stages, indent=2) + "\n")
    return result


def main() -> int:
    if sys.argv[1:2] != ["embed"]:
        program = Path(_core.__file__).parent / "bin/relspace"
        os.execv(program, ["relspace", *sys.argv[1:]])
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    warnings.formatwarning = lambda message, *_: as_line(f"warning: {message}")
    try:
        arguments = embed_arguments(sys.argv[2:])
        result = (run_timed if arguments.timings else run_embed)(arguments)
    except Error as error:
        sys.stderr.write(as_line(error))
        return 2 if isinstance(error, UsageError) else 1
    # Only now that the files are written may a reader who has left end the program.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    print(result)
    return 0


if __name__ == "__main__":
    sys.exit(main())
