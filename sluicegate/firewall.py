"""The Python API: the proxy's engine, without the proxy."""

import asyncio
import threading
from collections.abc import Coroutine, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from sluicegate.engine import Detectors, Engine, Judgement
from sluicegate.policies.loading import load_policies

T = TypeVar("T")
Messages = Sequence[Mapping[str, Any]]


class AsyncFirewall:
    """Judges text as block mode would. Use each one from a single event loop."""

    def __init__(self, policy: Path | str | None = None, tenant: str | None = None) -> None:
        policies = load_policies(policy)
        self.policy = policies.tenant(tenant)
        self._engine = Engine(Detectors.load(policies.server))
        self._engine.prepare([self.policy])

    async def scan(self, row: Mapping[str, Any]) -> Judgement:
        """A row of `sluicegate scan`."""
        return await self._engine.judge(self.policy, row)

    async def scan_prompt(self, text: str, role: Literal["user", "tool"] = "user") -> Judgement:
        return await self.scan({"text": text, "role": role})

    async def scan_answer(self, response: str, prompt: str = "") -> Judgement:
        return await self.scan({"prompt": prompt, "response": response})

    async def scan_conversation(self, messages: Messages) -> Judgement:
        return await self.scan({"messages": [dict(message) for message in messages]})

    async def close(self) -> None:
        await self._engine.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class Firewall:
    """The same, blocking. It runs a loop of its own, so any thread may call it, a notebook's too."""

    def __init__(self, policy: Path | str | None = None, tenant: str | None = None) -> None:
        self._firewall = AsyncFirewall(policy, tenant)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="sluicegate", daemon=True)
        self._thread.start()

    def scan(self, row: Mapping[str, Any]) -> Judgement:
        return self._wait(self._firewall.scan(row))

    def scan_prompt(self, text: str, role: Literal["user", "tool"] = "user") -> Judgement:
        return self._wait(self._firewall.scan_prompt(text, role))

    def scan_answer(self, response: str, prompt: str = "") -> Judgement:
        return self._wait(self._firewall.scan_answer(response, prompt))

    def scan_conversation(self, messages: Messages) -> Judgement:
        return self._wait(self._firewall.scan_conversation(messages))

    def close(self) -> None:
        if not self._loop.is_closed():
            self._wait(self._firewall.close())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()
