import argparse
import asyncio
import shlex
from pathlib import Path

from sluicegate.cli import options
from sluicegate.cli.outputs import check_outputs, policy_files
from sluicegate.core import InputError
from sluicegate.engine import Detectors, Engine
from sluicegate.policies.loading import load_policies
from sluicegate.training.evaluation import (
    applications,
    lengths,
    probes,
    prompts,
    report,
    responses,
    robustness,
    sessions,
    wire,
)
from sluicegate.training.evaluation.bench import Bench
from sluicegate.training.evaluation.measures import ReportSection

PARTS = {
    "prompts": prompts.prompts,
    "applications": applications.applications,
    "files": applications.files,
    "disguises": prompts.disguises,
    "robustness": robustness.robustness,
    "lengths": lengths.lengths,
    "probes": probes.probes,
    "responses": responses.responses,
    "sessions": sessions.sessions,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "corpus", type=Path, metavar="CORPUS", help="the corpus's folder; its dev part is used"
    )
    options.add_policy(parser)
    options.add_tenant(parser)
    parser.add_argument("--only", action="append", choices=PARTS, help="measure this part; repeat for more")
    parser.add_argument("--sample", type=int, metavar="N", help="at most N rows a source and label")
    parser.add_argument("--proxy", action="store_true", help="also send the rows through a running proxy")
    parser.add_argument("--out", type=Path, metavar="FILE", help="save the report here, with plots beside it")


def run(args: argparse.Namespace) -> int:
    if args.sample is not None and args.sample < 1:
        raise InputError("--sample must be at least 1")
    if args.out and (args.out.is_dir() or not args.out.parent.is_dir()):
        raise InputError(f"cannot write {args.out}: expected a file in a folder that exists")
    check_outputs({"--out": args.out}, [*args.corpus.glob("*/*.jsonl.gz"), *policy_files(args.policy)])
    page = report.page(asyncio.run(_measure(args)), _command(args), args.sample, args.out)
    if args.out:
        args.out.write_text(page, "utf-8")
    else:
        print(page, end="")
    return 0


async def _measure(args: argparse.Namespace) -> list[ReportSection]:
    # The proxy gets a copy of the policy in another folder, so its paths must be absolute.
    policies = load_policies(args.policy and args.policy.absolute())
    policy = policies.tenant(args.tenant)
    engine = Engine(Detectors.load(policies.server))
    try:
        bench = Bench(engine, policy, policies.server, args.corpus, args.sample)
        await bench.warm_up()
        parts = [part for name, part in PARTS.items() if name in (args.only or PARTS)]
        return [await part(bench) for part in parts + [wire.proxy] * args.proxy]
    finally:
        await engine.close()


def _command(args: argparse.Namespace) -> str:
    """The command for the report, without local paths."""
    valued = [
        ("--policy", args.policy and args.policy.name),
        ("--tenant", args.tenant),
        ("--sample", args.sample),
        *(("--only", name) for name in args.only or ()),
    ]
    words = [str(word) for pair in valued if pair[1] for word in pair]
    return shlex.join(["sluicegate", "eval", "CORPUS", *words, *["--proxy"] * args.proxy])
