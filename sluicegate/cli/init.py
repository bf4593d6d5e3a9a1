import argparse
import json
from importlib.resources import files
from pathlib import Path

from sluicegate.core import InputError
from sluicegate.policies.reference import json_schema

USES = ("chat", "rag", "agent", "coding")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, nargs="?", default=Path("policies.yaml"), metavar="FILE")
    parser.add_argument("--for", dest="use", choices=USES, help="the work that the policy is for")


def run(args: argparse.Namespace) -> int:
    schema = args.file.with_suffix(".schema.json")
    name = f"starters/{args.use}.yaml" if args.use else "starter.yaml"
    starter = files("sluicegate.policies").joinpath(name).read_text("utf-8")
    try:
        with args.file.open("x", encoding="utf-8") as policy:
            policy.write(f"# yaml-language-server: $schema={schema.name}\n{starter}")
        schema.write_text(json.dumps(json_schema(), indent=2) + "\n")
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    print(f"Wrote {args.file}, and {schema} for your editor. Next: sluicegate serve --policy {args.file}")
    return 0
