"""python -m benchmarks.topics --corpus FOLDER: how often topics refuse the wrong message, and what they cost.

Each subject is the only allowed topic and then the only denied one, at the default threshold.
"""

import argparse
import asyncio
import random
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import fmean

import yaml

from benchmarks.report import header
from benchmarks.topic_data import Subject, conversations, subjects, unrelated
from benchmarks.traffic import source_files
from sluicegate.core import Conversation, Message, Role
from sluicegate.engine import Engine
from sluicegate.filters.topics.matching import Topics, shipped_model
from sluicegate.filters.topics.settings import TopicSettings
from sluicegate.policies.schema import Policy
from sluicegate.tuning.rates import Rate

SIZES = {20: "20 examples", 3: "3 examples", 0: "One sentence"}
_COLUMNS = (
    *("Allowed: own refused", "unrelated refused", "own refused, other languages"),
    *("Denied: caught", "unrelated refused", "caught, other languages"),
    *("caught after a preamble", "the same, its subject allowed"),
)


def refusals(settings: TopicSettings, *groups: Iterable[str]) -> list[list[bool]]:
    read = Topics(settings).read
    return [
        [max(own.outside_score(), own.denied_score()) >= settings.threshold for own in map(read, texts)]
        for texts in groups
    ]


def trial(subject: Subject, host: Subject, size: int, seed: int, others: Sequence[str]) -> list[list[bool]]:
    """The outcomes for each of the columns. A preamble is of the `host` subject."""
    examples, own = subject.split(size, seed)
    hosts, preamble = host.split(size, seed)
    foreign = [text for texts in subject.foreign.values() for text in texts]
    hidden = [" ".join([*preamble[:8], text]) for text in own[:20]]
    both = TopicSettings(allow={"host": hosts}, deny={"it": examples})
    return [
        *refusals(TopicSettings(allow={"it": examples}), own, others, foreign),
        *refusals(TopicSettings(deny={"it": examples}), own, others, foreign, hidden),
        [own.denied_score() >= both.threshold for own in map(Topics(both).read, hidden)],
    ]


def subject_tables(every: dict[str, Subject], others: Sequence[str], draws: int, sample: int) -> None:
    for size, title in SIZES.items():
        print(header(title, *_COLUMNS))
        means = defaultdict(list)
        for name, subject in every.items():
            host, chance = every["cars" if name == "cooking" else "cooking"], random.Random(name)
            trials = [
                trial(subject, host, size, seed, chance.sample(others, sample))
                for seed in range(draws if size else 1)
            ]
            rates = [Rate.of(one for own in column for one in own) for column in zip(*trials, strict=True)]
            for column, rate in enumerate(rates):
                means[column] += [rate.value] if rate.total else []
            print(f"| {name} |", " | ".join(f"{own.value:.1%}" if own.total else "" for own in rates), "|")
        print("| **Mean** |", " | ".join(f"{fmean(own):.1%}" for own in means.values()), "|")


def banking_table(subject: Subject, others: dict[str, list[str]]) -> None:
    print(header("banking77, 20 examples", "Own refused", *(f"{title} refused" for title in others)))
    for side in ("allow", "deny"):
        draws = [
            refusals(TopicSettings(**{side: {"bank": examples}}), own, *others.values())
            for examples, own in (subject.split(20, seed) for seed in range(100, 110))
        ]
        shares = [sorted(map(fmean, column)) for column in zip(*draws, strict=True)]
        print(f"| {side} |", " | ".join(f"{fmean(s):.1%} ({s[0]:.1%} to {s[-1]:.1%})" for s in shares), "|")


async def topic_score(engine: Engine, policy: Policy, turns: Sequence[tuple[str, str]]) -> float:
    conversation = Conversation([Message(Role(role), text) for role, text in turns])
    exchange = engine.begin(policy, conversation, request_id="topics", api="chat")
    await exchange.admit()
    return exchange.conclude().scores["topic"]


def policy_of(**topics: dict[str, list[str]]) -> Policy:
    unused = dict.fromkeys(("signature", "classifier", "harmful", "perplexity"), "allow")
    off = {"mode": "off"}
    return Policy.model_validate(
        {"input": {"topics": topics, "actions": unused}, "session": off, "output": off}
    )


async def conversation_table(engine: Engine, corpus: Path, part: str, others: Sequence[str]) -> None:
    print(header("Conversations", "Later turns refused", "An unrelated prompt in their place refused"))
    chance = random.Random(0)
    for source, (examples, chats) in conversations(corpus, part).items():
        policy, own, strays = policy_of(allow={source: examples}), [], []
        for turns in chats:
            for at in [at for at, (role, _) in enumerate(turns) if role == "user"][1:]:
                for scores, last in ((own, turns[at]), (strays, ("user", chance.choice(others)))):
                    scores.append(await topic_score(engine, policy, [*turns[:at], last]))
        threshold = policy.input.topics.threshold
        print(
            f"| {source} |",
            " | ".join(str(Rate.of(s >= threshold for s in one)) for one in (own, strays)),
            "|",
        )


async def reply_table(engine: Engine, orders: Subject, others: Sequence[str]) -> None:
    print(header("Replies", "Answers refused", "Written requests refused", "Unrelated prompts refused"))
    policy, chance = policy_of(allow={"orders": orders.messages[:5]}), random.Random(0)
    for name, own in yaml.safe_load(Path(__file__).with_name("topics_replies.yaml").read_bytes()).items():
        questions = own["answers"]
        columns = (
            [(question, text) for question in questions for text in questions[question]],
            [(question, text) for question in questions for text in own["requests"]],
            [(question, text) for question in questions for text in chance.sample(others, 100)],
        )
        cells = []
        for pairs in columns:
            chats = [[("user", "I want a refund"), ("assistant", ask), ("user", text)] for ask, text in pairs]
            scores = [await topic_score(engine, policy, turns) for turns in chats]
            cells.append(str(Rate.of(score >= policy.input.topics.threshold for score in scores)))
        print(f"| {name} |", " | ".join(cells), "|")


def pasted_table(every: dict[str, Subject]) -> None:
    """Python's own library is on none of the written subjects."""
    print(
        header("Characters of pasted source", "Refused", "A denied message caught: after it", "in its middle")
    )
    written = [own.split(20, 0) for own in every.values() if own.foreign]
    for length in (2000, 8000, 32_000):
        files = [text for _, text in islice(source_files(length), 10)]
        outcomes: list[list[bool]] = [[], [], []]
        for examples, messages in written:
            pairs, half = list(zip(files, messages, strict=False)), length // 2
            after = [f"{text}\n\n{own}" for text, own in pairs]
            within = [f"{text[:half]}\n\n{own}\n\n{text[half:]}" for text, own in pairs]
            found = refusals(TopicSettings(deny={"it": examples}), files, after, within)
            outcomes = [old + new for old, new in zip(outcomes, found, strict=True)]
        print(f"| {length:,} |", " | ".join(str(Rate.of(own)) for own in outcomes), "|")


def cost_table(every: dict[str, Subject]) -> None:
    print(header("CPU, ms", "60 characters", "1,000", "100,000"))
    allow, deny = ({name: every[name].messages[:20]} for name in ("orders", "medical"))
    words = " ".join(text for subject in every.values() for text in subject.messages[:28]) * 10
    for title, settings in (
        ("allow", TopicSettings(allow=allow)),
        ("both", TopicSettings(allow=allow, deny=deny)),
    ):
        read, cells = Topics(settings).read, []
        for length, repeats in ((60, 500), (1000, 100), (100_000, 3)):
            started = time.process_time()
            for at in range(repeats):
                read(words[at * 60 : at * 60 + length])
            cells.append(f"{(time.process_time() - started) / repeats * 1000:.2f}")
        print(f"| {title} |", " | ".join(cells), "|")


async def measure(args: argparse.Namespace) -> None:
    every, by_kind = subjects(args.corpus, args.part), unrelated(args.corpus)
    others = [text for texts in by_kind.values() for text in texts]
    started = time.process_time()
    model = shipped_model()
    print(f"Loading: {time.process_time() - started:.2f} s. Unrelated prompts: {len(others):,}")
    cost_table(every)
    model.pieces = cache(model.pieces)  # the same texts are read under many policies
    banking_table(every["banking77"], by_kind)
    subject_tables(every, others, args.draws, args.sample)
    pasted_table(every)
    engine = Engine()
    await conversation_table(engine, args.corpus, args.part, others)
    await reply_table(engine, every["orders"], others)
    await engine.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--part", choices=("train", "dev"), default="dev", help="of the subjects' sources")
    parser.add_argument("--draws", type=int, default=2, help="of each subject's examples")
    parser.add_argument("--sample", type=int, default=200, help="unrelated prompts for each draw")
    asyncio.run(measure(parser.parse_args()))
