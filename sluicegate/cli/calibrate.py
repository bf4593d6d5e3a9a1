"""`sluicegate calibrate`: all that it prints is YAML, with the report in comments."""

import argparse
import asyncio
import sys
from datetime import datetime
from pathlib import Path

from sluicegate.cli import options
from sluicegate.cli.outputs import check_outputs, policy_files
from sluicegate.core import InputError
from sluicegate.engine import Detectors, Engine
from sluicegate.events.store.database import FILE_NAME
from sluicegate.policies.decision import Decider, Levels
from sluicegate.policies.schema import Policy
from sluicegate.policies.tenants import PolicySet
from sluicegate.tuning import plot
from sluicegate.tuning.examples import read_examples
from sluicegate.tuning.output import policy_snippet, printable, replacing, table
from sluicegate.tuning.rates import percent
from sluicegate.tuning.recorded import open_store, tenant_policy
from sluicegate.tuning.thresholds import LOWEST_THRESHOLD, ScoreSample, rows_needed

_TOPIC_EVENTS = 200_000  # the newest; each one's summary is read whole


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="examples (default: the recorded traffic)")
    parser.add_argument(
        "--fpr",
        type=_rate,
        metavar="RATE",
        help="the share of benign traffic that may be blocked (default: 0.001, or 0.1%%; for topics, 2%%)",
    )
    parser.add_argument(
        "--stage", choices=("input", "output", "topics"), default="input", help="(default: input)"
    )
    parser.add_argument(
        "--since",
        type=_moment,
        metavar="TIME",
        help="use traffic from this ISO 8601 time on (default: since the head was written, or all)",
    )
    parser.add_argument(
        "--plot", type=Path, default=Path("calibration.svg"), metavar="FILE", help="(default: %(default)s)"
    )
    options.add_policy(parser)
    options.add_tenant(parser)
    options.add_state_dir(parser)


def run(args: argparse.Namespace) -> int:
    check_outputs(
        {"--plot": args.plot}, [*args.files, args.state_dir / FILE_NAME, *policy_files(args.policy)]
    )
    policies, tenant, policy = tenant_policy(args.policy, args.tenant)
    if args.stage != "topics":
        now, nouns = Decider(policy, args.stage).levels, ("benign", "attacks")
    elif topics := policy.input.topics:
        now, nouns = Levels(topics.threshold, topics.threshold), ("on-topic", "off-topic")
    else:
        raise InputError(f"tenant {tenant!r} has no `input.topics`; name its --policy and --tenant")
    args.fpr = args.fpr or (0.02 if args.stage == "topics" else 0.001)
    if args.files:
        sample, source = asyncio.run(_from_files(args, policies, policy))
    else:
        sample, source = _from_traffic(args, policies, tenant, policy, now)
    if obstacle := _obstacle(sample, args.fpr, source, now):
        print(f"sluicegate: {obstacle}", file=sys.stderr)
        return 1

    chosen = sample.threshold(args.fpr)
    title = (
        f"Tenant {tenant!r}, {args.stage} stage: at most {percent(args.fpr)} of {nouns[0]} traffic blocked"
    )
    with replacing(args.plot) as draft:
        draft.write_text(plot.draw(sample, args.fpr, now.block, chosen, title, nouns), "utf-8")
    report = [
        title,
        f"From {source}. Plot: {printable(str(args.plot))}",
        "",
        _table(sample, now.block, chosen, nouns),
    ]
    for line in "\n".join([*report, *_cautions(sample, chosen, now)]).split("\n"):
        print(f"# {line}".rstrip())
    if args.stage == "topics":
        print(policy_snippet(tenant, {"input": {"topics": {"threshold": chosen}}}))
        return 0
    # One score stands for a whole request, so the rate holds only if tool results get the same threshold.
    keys = ("thresholds", "tool_thresholds") if args.stage == "input" else ("thresholds",)
    flags = now.flag, Decider(policy, args.stage).tool_levels.flag
    settings = {
        key: {"flag": min(flag, chosen), "block": chosen} for key, flag in zip(keys, flags, strict=False)
    }
    print(policy_snippet(tenant, {args.stage: settings}))
    return 0


async def _from_files(
    args: argparse.Namespace, policies: PolicySet, policy: Policy
) -> tuple[ScoreSample, str]:
    if args.since:
        raise InputError("--since is for recorded traffic, not for files")
    examples = read_examples(args.files)
    answers = args.stage == "output"
    usable = [example for example in examples if "messages" in example.row or example.is_answer == answers]
    if args.stage == "topics":
        usable = [example for example in usable if example.row.get("role") != "tool"]
    if not usable:
        other = "input" if answers or args.stage == "topics" else "output"
        raise InputError(f"no row is for the {args.stage} stage; try --stage {other}")
    source = (
        f"{len(usable):,} of the {len(examples):,} examples"
        if len(usable) < len(examples)
        else "the examples"
    )
    if unlabelled := sum(example.attack is None for example in usable):
        source += f", of which {unlabelled:,} have no `label` and count as benign"
    engine = Engine(Detectors.load(policies.server))
    try:
        if args.stage == "topics":
            return await ScoreSample.topical(engine, policy, usable), source
        return await ScoreSample.scored(engine, policy, args.stage, usable), source
    finally:
        await engine.close()


def _from_traffic(
    args: argparse.Namespace, policies: PolicySet, tenant: str, policy: Policy, now: Levels
) -> tuple[ScoreSample, str]:
    since, source = args.since, f"the recorded traffic of tenant {tenant!r}"
    if since:
        source += f" since {since:%Y-%m-%d %H:%M}"
    elif args.stage == "input" and (head := policy.input.head) and head.exists():
        # A head changes scores, so those recorded before it no longer apply.
        since = datetime.fromtimestamp(head.stat().st_mtime)
        source += f" since its head was written, {since:%Y-%m-%d %H:%M}"
    with open_store(policies.events, args.state_dir) as store:
        start = since.timestamp() if since else 0
        if args.stage == "topics":
            exchanges = store.topic_scores(tenant, start, _TOPIC_EVENTS)
        else:
            exchanges = store.scores(tenant, args.stage, start)
    return ScoreSample.recorded(exchanges, args.stage, now), source


def _obstacle(sample: ScoreSample, fpr: float, source: str, now: Levels) -> str | None:
    count = len(sample.benign)
    if count < rows_needed(fpr):
        problem = (
            f"too little data: a rate of {percent(fpr)} needs {rows_needed(fpr):,} benign rows, "
            f"and there are {count:,} in {source}"
        )
        if enough := [rate for rate in (0.001, 0.002, 0.005, 0.01, 0.02, 0.05) if rows_needed(rate) <= count]:
            problem += f". That is enough for --fpr {enough[0]}"
        return problem
    if sample.threshold(fpr) > 1:
        problem = f"no threshold meets {percent(fpr)}: {sample.false_alarms(1)} of the benign rows "
        problem += (
            "are blocked whatever the threshold (by a pattern, say), or were cut before their scoring ended"
        )
        return "\n".join([problem, *_cautions(sample, 1, now)])
    return None


def _table(sample: ScoreSample, now: float, chosen: float, nouns: tuple[str, str]) -> str:
    rows = []
    for name, threshold in (("now", now), ("fitted", chosen)):
        alarms = sample.false_alarms(threshold)
        interval = " to ".join(map(percent, alarms.interval))
        rows.append((name, f"{threshold:g}", alarms, interval, sample.caught(threshold)))
    return table(("", "block from", f"{nouns[0]} blocked", "95% interval", f"{nouns[1]} blocked"), rows)


def _cautions(sample: ScoreSample, chosen: float, now: Levels) -> list[str]:
    cautions = []
    if unreviewed := sample.unreviewed_from(min(chosen, now.block)):
        cautions.append(
            f"{unreviewed:,} flagged exchanges with no label count as benign. True hits among them push the\n"
            "threshold up, so label them in the console and calibrate again."
        )
    if chosen == LOWEST_THRESHOLD:
        cautions.append("This is the lowest threshold that is offered: lower scores say too little.")
    return cautions


def _rate(text: str) -> float:
    try:
        rate = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        rate = 0
    if not 1e-9 <= rate < 1:
        raise argparse.ArgumentTypeError("expected a share between 0 and 1, such as 0.001 or 0.1%")
    return rate


def _moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError("expected a time such as 2027-03-01 or 2027-03-01T14:00") from None
