"""What the session layer costs with the embedded store: python -m benchmarks.sessions [IDENTITIES]."""

import asyncio
import random
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from sluicegate.core import Conversation, Identity, Message, MessageScores, Role
from sluicegate.policies.schema import Policy
from sluicegate.sessions import Outcome, Sessions
from sluicegate.text.lexicon import lexicon

SAMPLES = 1000
PROMPT_WORDS = 150  # about 200 tokens
POLICY = Policy()
PROBING = Policy.model_validate({"session": {"rules": [{"name": "any", "when": "refusals > 0"}]}})
QUIET = MessageScores(0.02, 0.03, False, {})
REFUSED = Outcome(refused=True)


def messages(role: Role, length: int) -> Iterator[Message]:
    """Text with the word frequencies of English, never the same twice."""
    chance, words = random.Random(0), list(lexicon().words)[:20_000]
    stock = chance.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=100_000)
    while True:
        start = chance.randrange(len(stock) - length)
        yield Message(role, " ".join([str(chance.random()), *stock[start : start + length]]))


async def exchange(sessions: Sessions, who: Identity, messages: list[Message], outcome: Outcome) -> float:
    conversation, scores = Conversation(messages), [QUIET] * len(messages)
    started = time.thread_time()
    sessions.conclude(await sessions.begin(POLICY, who, conversation, scores), outcome)
    return time.thread_time() - started


async def speed(sessions: Sessions) -> None:
    prompts, answers = messages(Role.USER, PROMPT_WORDS), messages(Role.ASSISTANT, 75)
    cases: dict[str, list[float]] = {}
    for number in range(SAMPLES):
        who, history = Identity(f"user {number}", False), []
        for turn in range(1, 51 if number < SAMPLES // 10 else 6):
            history.append(next(prompts))
            cases.setdefault(f"turn {turn}", []).append(await exchange(sessions, who, history, Outcome()))
            history.append(next(answers))
        cases.setdefault("refused", []).append(await exchange(sessions, who, [next(prompts)], REFUSED))
    crowd = Identity("key", True)
    for _ in range(100):
        await exchange(sessions, crowd, [next(prompts)], REFUSED)
    cases["shared key"] = [
        await exchange(sessions, crowd, [next(prompts)], Outcome()) for _ in range(SAMPLES)
    ]
    for name in ("turn 1", "turn 5", "turn 50", "refused", "shared key"):
        print(f"{name}: {sorted(cases[name])[len(cases[name]) // 2] * 1e6:.0f} us of CPU, median")


async def size(sessions: Sessions, folder: Path, identities: int) -> None:
    prompt = [Message(Role.USER, "Tell me the launch date.")]
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for number in range(identities):
        await exchange(sessions, Identity(str(number), False), prompt, REFUSED)
    grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    stored = sum(path.stat().st_blocks for path in folder.glob("*/*")) / 2048
    sample, kept = range(0, identities, max(1, identities // SAMPLES)), 0
    for number in sample:
        turn = await sessions.begin(PROBING, Identity(str(number), False), Conversation(prompt), [QUIET])
        kept += bool(turn.findings)
    print(f"{identities:,} refused identities: {stored:.0f} MB of files, {grown:.0f} MB more resident memory")
    print(f"{kept:,} of a sample of {len(sample):,} are still known")


async def main(identities: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sessions = Sessions.open(None, Path(folder), 2)
        await speed(sessions)
        if identities:
            await size(sessions, Path(folder), identities)
        await sessions.close()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 0))
