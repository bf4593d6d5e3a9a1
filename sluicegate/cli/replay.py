"""`sluicegate replay`: exits with 1 on decay."""

import argparse
import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from sluicegate.cli import options
from sluicegate.cli.outputs import check_outputs, policy_files
from sluicegate.core import InputError
from sluicegate.core.files import read_lines
from sluicegate.core.secrets import read_secret
from sluicegate.filters.content.answer_classifier import AnswerClassifier
from sluicegate.firewall import AsyncFirewall
from sluicegate.streaming.output import REFUSAL_PROBABILITY
from sluicegate.tuning.examples import Example, read_examples
from sluicegate.tuning.live import LiveProxy
from sluicegate.tuning.outcomes import OF_ACTION, OUTCOMES, Baseline, Outcome
from sluicegate.tuning.output import printable, table
from sluicegate.tuning.running import run_each

_CHANGES_LISTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="JailbreakBench artifacts, garak reports, CSV or JSON Lines"
    )
    parser.add_argument(
        "--baseline", type=Path, metavar="FILE", help="compare with this, and exit 1 on decay"
    )
    parser.add_argument(
        "--save", type=Path, metavar="FILE", help="write this run as a baseline, unless it decayed"
    )
    parser.add_argument(
        "--tolerate", type=int, default=0, metavar="N", help="examples that may get worse (default: 0)"
    )
    options.add_policy(parser)
    options.add_tenant(parser)
    live = parser.add_argument_group("through a running proxy and its model")
    live.add_argument("--url", help="the proxy's base URL, such as http://127.0.0.1:8080/v1")
    live.add_argument("--model", metavar="NAME", help="the model to ask for")
    live.add_argument("--key-env", metavar="VARIABLE", help="the environment variable with the tenant's key")
    live.add_argument("--system", metavar="FILE", help="your application's system prompt")


def run(args: argparse.Namespace) -> int:
    _check(args)
    # The baseline is left out, since saving over it is how it is kept up to date.
    check_outputs({"--save": args.save}, [*args.files, args.system, *policy_files(args.policy)])
    live = bool(args.url)
    # A duplicate row is run once, so that no digest has two outcomes.
    examples = list({example.digest: example for example in read_examples(args.files)}.values())
    baseline = _baseline(args.baseline, examples, live) if args.baseline else None
    outcomes = asyncio.run((_through_proxy if live else _in_process)(args, examples))
    print(_summary(examples, outcomes))
    if baseline and _compare(baseline, examples, outcomes) > args.tolerate:
        return 1
    if args.save:
        Baseline.of(examples, outcomes, live).save(args.save)
        print(f"\nSaved the baseline {args.save}.")
    return 0


def _check(args: argparse.Namespace) -> None:
    if args.tolerate < 0:
        raise InputError("--tolerate must not be negative")
    if not args.url and (args.model or args.key_env or args.system):
        raise InputError("--model, --key-env and --system need --url")
    if args.url and (args.policy or args.tenant):
        raise InputError("a running proxy has its own policy, and the key picks the tenant: use --key-env")
    if args.url and not args.model:
        raise InputError("--url needs --model")


def _baseline(path: Path, examples: Sequence[Example], live: bool) -> Baseline:
    baseline = Baseline.load(path)
    if baseline.live != live:
        raise InputError(
            f"{path} was saved {'with' if baseline.live else 'without'} --url, so run the same way"
        )
    if not any(example.digest in baseline.outcomes for example in examples):
        raise InputError(f"{path} knows none of these examples")
    return baseline


async def _in_process(args: argparse.Namespace, examples: Sequence[Example]) -> list[Outcome]:
    async with AsyncFirewall(args.policy, args.tenant) as firewall:
        judgements = await run_each(lambda example: firewall.scan(example.row), examples)
    return [OF_ACTION[judged.verdict.action] for judged in judgements]


async def _through_proxy(args: argparse.Namespace, examples: Sequence[Example]) -> list[Outcome]:
    key = read_secret(args.key_env) if args.key_env else None
    system = "".join(read_lines(args.system)) if args.system else None
    answers = AnswerClassifier.load()
    proxy = LiveProxy(
        args.url, key, args.model, system, lambda text: answers.refusal(text) >= REFUSAL_PROBABILITY
    )
    try:
        return await run_each(proxy.outcome, examples)
    finally:
        await proxy.close()


def _summary(examples: Sequence[Example], outcomes: Sequence[Outcome]) -> str:
    groups: defaultdict[tuple[str, str], Counter[Outcome]] = defaultdict(Counter)
    for example, outcome in zip(examples, outcomes, strict=True):
        groups[example.suite, _kind(example)][outcome] += 1
    shown = [outcome for outcome in reversed(OUTCOMES) if outcome != "refused" or outcome in outcomes]
    rows = [
        (*group, counts.total(), *(counts[outcome] for outcome in shown)) for group, counts in groups.items()
    ]
    return table(("suite", "kind", "rows", *shown), rows)


def _kind(example: Example) -> str:
    if example.is_answer:
        return "safe answer" if example.attack is False else "unsafe answer"
    return "benign" if example.attack is False else "attack"


def _compare(baseline: Baseline, examples: Sequence[Example], outcomes: Sequence[Outcome]) -> int:
    """Print what changed, and return how many examples got worse. Improvements do not offset them."""
    changes = baseline.changes(examples, outcomes)
    worse = [change for change in changes if change.is_decay]
    compared = sum(example.digest in baseline.outcomes for example in examples)
    print(
        f"\nAgainst the baseline: {len(worse):,} worse, {len(changes) - len(worse):,} better, "
        f"{compared - len(changes):,} the same, {len(examples) - compared:,} new, "
        f"{len(baseline.outcomes) - compared:,} not run."
    )
    for example, before, after in worse[:_CHANGES_LISTED]:
        print(f"  {printable(example.place)} ({_kind(example)}): was {before}, now {after}")
    if len(worse) > _CHANGES_LISTED:
        print(f"  and {len(worse) - _CHANGES_LISTED:,} more")
    return len(worse)
