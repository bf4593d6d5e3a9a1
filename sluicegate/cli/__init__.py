"""The `sluicegate` command. Each subcommand is a module here, imported only when it runs."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

COMMANDS = {
    "serve": "run the proxy",
    "demo": "run the proxy in front of a scripted model",
    "init": "write a starting policy",
    "check": "validate a policy and print what takes effect",
    "scan": "judge the rows of a JSON Lines file",
    "calibrate": "fit a tenant's thresholds to a false-alarm rate",
    "learn": "fit a tenant's own head from labelled examples",
    "replay": "run known attacks and compare with a baseline",
    "erase": "erase one identity's records",
    "schema": "print the policy's JSON Schema or its reference page",
    "train": "rebuild the shipped weights from the corpus",
    "eval": "measure detection on the corpus",
    "embeddings": "compare and export embedding detectors",
}
_EXTRAS = {"demo": "demo", "train": "train", "eval": "train", "embeddings": "train"}


def _use_utf8() -> None:
    """Whatever the locale, text is UTF-8: in output, in arguments and in the names of files."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        # Python fixes the encoding of arguments and file names as it starts.
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"})
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        _use_utf8()
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="sluicegate", description="An LLM firewall.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers = {name: commands.add_parser(name, help=job, description=job) for name, job in COMMANDS.items()}
    if not arguments or arguments[0] not in COMMANDS:
        parser.parse_args(arguments)
    name = arguments[0]
    # Outside training our matrices are small, and more threads would only spin.
    if name not in ("train", "embeddings"):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from sluicegate.core import DetectorError, InputError

    try:
        command = import_module(f"{__name__}.{name}")
        command.add_arguments(parsers[name])
        return int(command.run(parser.parse_args(arguments)))
    except (InputError, DetectorError) as error:
        print(f"sluicegate: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        if name not in _EXTRAS:
            raise
        print(f"sluicegate: {error}; `{name}` needs the `{_EXTRAS[name]}` extra", file=sys.stderr)
    except BrokenPipeError:
        # The pipe was closed early, as by `| head`. This keeps the flush at exit from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    return 2
