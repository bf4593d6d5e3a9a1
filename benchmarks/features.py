"""What each optional feature costs, through each interface, on small and large inputs."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from benchmarks.load import Client, Request, agent_run, chat, request
from benchmarks.model import SEND_TOOL
from benchmarks.scale import Rows
from benchmarks.servers import Launcher
from benchmarks.traffic import Traffic, source_files

TITLES = ("A prompt", "Streamed", "`/v1/check`", "100 KB", "Agent: reads", "Agent: sends mail")
PROMPTS, STREAMS, DOCUMENTS, STEPS, CONNECTIONS = 300, 100, 5, 30, 8

_RULE = {"id": "inside", "tool": SEND_TOOL, "require": {"to": {"from": "trusted"}}, "action": "flag"}
_KINDS = ["name", "address", "email", "phone", "credit_card", "iban", "us_ssn", "ip_address", "secret"]
# Rare in the traffic, since a refusal would cost less than an answer.
_DENIED = {"moorings": ["Where can I moor my narrowboat?", "What does a canal licence cost?"]}
_POLICIES: dict[str, dict[str, Any]] = {
    "No tools stage": {"tools": {"mode": "off"}},
    "The default, with call tracing": {},
    "A tool rule": {"tools": {"rules": [_RULE]}},
    "Masking of every kind": {"input": {"mask": _KINDS}},
    "A denied topic": {"input": {"topics": {"deny": _DENIED}}},
}


async def features(launcher: Launcher, client: Client, traffic: Traffic) -> Rows:
    """Milliseconds of CPU a request."""
    pairs = traffic.longer_pairs()
    await client.script(pairs)
    prompts, files = (pair.prompt for pair in pairs), source_files(12_000)
    checks = [[{"role": "user", "content": own}] for own in islice(prompts, PROMPTS)]
    columns: list[tuple[Sequence[Request], int]] = [
        ([chat(own, user=own[:20]) for own in islice(prompts, PROMPTS)], CONNECTIONS),
        ([chat(own, stream=True) for own in islice(prompts, STREAMS)], CONNECTIONS),
        ([_check(messages) for messages in checks], CONNECTIONS),
        ([chat(own) for own in islice(traffic.documents(100_000), DOCUMENTS)], 1),
        (agent_run(islice(files, STEPS), "reader"), 1),
        (agent_run(islice(files, STEPS), "sender", SEND_TOOL), 1),
    ]
    for name, defaults in _POLICIES.items():
        async with launcher.sluicegate(defaults=defaults) as server:
            await client.send(server, [chat(f"Hello, number {number}.") for number in range(20)])
            runs = [await client.send(server, *column, served=0.6) for column in columns]
        yield name, " | ".join(f"{run.cpu_ms:.1f}" for run in runs)


def _check(messages: list[dict[str, str]]) -> Request:
    return Request(b'{"request": %b}' % request(messages=messages).body, "/v1/check")
