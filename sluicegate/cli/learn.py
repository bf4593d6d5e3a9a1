"""`sluicegate learn`: exits with 1, and writes nothing, if the head would lose known attacks."""

import argparse
import asyncio
import json
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from sluicegate.cli import options
from sluicegate.cli.outputs import check_outputs, policy_files
from sluicegate.core import Action, InputError
from sluicegate.engine import Detectors, Engine
from sluicegate.events.store.database import FILE_NAME
from sluicegate.policies.schema import Policy
from sluicegate.policies.tenants import PolicySet
from sluicegate.tuning.examples import Example, read_examples
from sluicegate.tuning.learning import HeadEffect, Learned, Learner, NothingToLearn, closest_benign
from sluicegate.tuning.output import policy_snippet, printable, replacing, table
from sluicegate.tuning.rates import Rate
from sluicegate.tuning.recorded import labelled_prompts, open_store, tenant_policy

_LISTED = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="labelled examples (default: the console's labels)"
    )
    parser.add_argument(
        "--console", action="store_true", help="use the console's labels as well as the files"
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="the head (default: TENANT.head.npz beside the policy)"
    )
    parser.add_argument(
        "--export",
        type=Path,
        metavar="FILE",
        help="save the examples as JSON Lines, since the console's text expires",
    )
    options.add_policy(parser)
    options.add_tenant(parser)
    options.add_state_dir(parser)


def run(args: argparse.Namespace) -> int:
    policies, tenant, policy = tenant_policy(args.policy, args.tenant)
    folder = args.policy.parent if args.policy else Path()
    out = args.out or folder / f"{quote(tenant, safe='')}.head.npz"
    inputs = [*args.files, args.state_dir / FILE_NAME]
    # A new head is meant to replace the one in use.
    check_outputs({"--out": out, "--export": args.export}, [*inputs, *policy_files(args.policy, heads=False)])
    check_outputs({"--export": args.export}, policy_files(args.policy))
    examples = _examples(args, policies, tenant)
    try:
        learned = asyncio.run(_learn(policies, policy, examples))
    except NothingToLearn as reason:
        if not args.export:
            raise
        _export(examples, args.export)
        print(f"Wrote {args.export}, and no head, since there is {reason}.")
        return 0
    print(_report(learned))
    if losses := learned.losses:
        print(_refusal(losses, examples), file=sys.stderr)
        return 1

    with replacing(out) as draft:
        learned.head.save(draft)
    if args.export:
        _export(examples, args.export)
    # A policy's paths start from its own folder.
    whole, folder = out.absolute(), folder.absolute()
    path = whole.relative_to(folder) if whole.is_relative_to(folder) else whole
    print(f"\nWrote {out}. To use it, add to the policy:\n")
    print(policy_snippet(tenant, {"input": {"head": str(path)}}))
    return 0


def _examples(args: argparse.Namespace, policies: PolicySet, tenant: str) -> list[Example]:
    examples = read_examples(args.files)
    for example in examples:
        if example.attack is None:
            raise InputError(f"{example.place}: no `label`; each row needs attack or benign")
    if args.console or not args.files:
        with open_store(policies.events, args.state_dir) as store:
            examples += labelled_prompts(store, tenant)
    prompts = [example for example in examples if "text" in example.row]
    if len(prompts) < len(examples):
        print(f"Left out {len(examples) - len(prompts):,} answers and conversations: a head reads prompts.")
    copies = defaultdict(list)
    for example in prompts:
        copies[example.digest].append(example)
    agreed = [same[0] for same in copies.values() if len({example.attack for example in same}) == 1]
    if disputed := [
        same[0].place for same in copies.values() if len({example.attack for example in same}) > 1
    ]:
        print(f"Left out {len(disputed):,} texts that are labelled both ways: {_some(disputed)}.")
    if not agreed:
        raise InputError(
            f"tenant {tenant!r} has no labelled prompts; label events in the console, or give a file"
        )
    return agreed


async def _learn(policies: PolicySet, policy: Policy, examples: Sequence[Example]) -> Learned:
    engine = Engine(Detectors.load(policies.server))
    try:
        return await Learner(engine, policy).learn(examples)
    finally:
        await engine.close()


def _report(learned: Learned) -> str:
    rows = []
    for name, effects in (
        ("held back", learned.held_back),
        ("all your rows", learned.fitted),
        ("known", learned.known),
        ("wrapped", learned.wrapped),
    ):
        for kind, attack in (("benign", False), ("attacks", True)):
            if some := [effect for effect in effects if effect.example.attack == attack]:
                sides = [effect.before for effect in some], [effect.after for effect in some]
                flagged = (Rate.of(action is not Action.ALLOW for action in side) for side in sides)
                blocked = (side.count(Action.BLOCK) for side in sides)
                rows.append((f"{name}, {kind}", *flagged, *blocked))
    report = table(("", "flagged before", "flagged after", "blocked before", "blocked after"), rows)
    if not learned.held_back:
        report += "\n\nToo few rows to hold any back, so nothing here shows how the head does on new text."
    wrong = [t.example.place for t in learned.fitted if (t.after is not Action.ALLOW) != t.example.attack]
    return report + (f"\n\nStill judged against their label: {_some(wrong)}." if wrong else "")


def _refusal(losses: Sequence[HeadEffect], examples: Sequence[Example]) -> str:
    lines = [
        f"sluicegate: refused: this head would lose known attacks ({len(losses):,}), so nothing was written."
    ]
    for example, before, after in losses[:_LISTED]:
        suspect = printable(closest_benign(example, examples).place)
        lines.append(
            f"  {printable(example.place)} goes from {before} to {after}; check the label of {suspect}"
        )
    return "\n".join(lines)


def _some(places: Sequence[str]) -> str:
    more = f"; and {len(places) - _LISTED:,} more" if len(places) > _LISTED else ""
    return "; ".join(map(printable, places[:_LISTED])) + more


def _export(examples: Sequence[Example], path: Path) -> None:
    rows = (example.row | {"label": "attack" if example.attack else "benign"} for example in examples)
    with replacing(path) as draft:
        draft.touch(0o600)
        draft.write_text("".join(json.dumps(row) + "\n" for row in rows))
