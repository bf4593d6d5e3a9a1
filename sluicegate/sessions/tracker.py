"""The session layer: reads state before a request, applies the rules, and writes what came of it."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from sluicegate.core import (
    BLOCK_SCORE,
    FLAG_SCORE,
    Action,
    Conversation,
    Finding,
    Identity,
    InputError,
    MessageScores,
)
from sluicegate.policies.modes import Stages
from sluicegate.policies.schema import Policy
from sluicegate.sessions import trajectory
from sluicegate.sessions.conversations import conversation_id
from sluicegate.sessions.counts import INPUT_HITS, OUTPUT_HITS, REFUSALS, counts_of, union
from sluicegate.sessions.features import Evidence
from sluicegate.sessions.history import History, digest, response_name, supplied_scores
from sluicegate.sessions.identity import IdentityRecord, Sanction, read_only
from sluicegate.sessions.lengths import Lengths
from sluicegate.sessions.rules import Firing, firings, many_shot_messages
from sluicegate.sessions.stores import Entry, Key, RedisUrl, SessionStore
from sluicegate.sessions.stores.embedded import EmbeddedStore
from sluicegate.sessions.stores.scratch import ScratchStore
from sluicegate.sessions.turn import Outcome, Turn

CHARACTERS_PER_TOKEN = 4


def _owner(*names: str) -> str:
    return digest(*[name.encode("utf-8", "replace") for name in names])


def _id_key(owner: str, response_id: str, tenant: str) -> Key:
    """Holds the conversation's id, for a later request that brings no history."""
    return Key("conversation", owner, f"{response_name(response_id)}-id", tenant)


def _finding(rule: str, action: Action = Action.FLAG) -> Finding:
    score = FLAG_SCORE if action is Action.FLAG else BLOCK_SCORE
    return Finding("session", rule, score, action=action, stage="session")


class Sessions:
    def __init__(self, store: SessionStore, *, learns_lengths: bool = True) -> None:
        trajectory.shipped()  # now, so that no request waits for it
        self.store = store
        self._lengths: dict[str, Lengths] | None = {} if learns_lengths else None

    @classmethod
    def open(cls, redis_url: RedisUrl | None, state_dir: Path | None, workers: int) -> Self:
        """Without `state_dir`, embedded state is private to this process and ends with it."""
        if state_dir is None and workers > 1 and not redis_url:
            raise InputError("workers need a state folder or Redis to share sessions")
        local = EmbeddedStore(state_dir and state_dir / "sessions")
        if not redis_url:
            return cls(local)
        try:
            from sluicegate.sessions.stores.shared import SharedStore
        except ModuleNotFoundError:
            raise InputError("state.redis_url needs the extra: pip install 'sluicegate[redis]'") from None
        return cls(SharedStore(redis_url, local))

    @classmethod
    def for_replay(cls) -> Self:
        """Private state for one conversation. No tenant ever has a p99 in it."""
        return cls(ScratchStore(), learns_lengths=False)

    @property
    def degraded(self) -> bool:
        """Redis is away, or the state folder cannot be written."""
        return self.store.degraded

    async def begin(
        self,
        policy: Policy,
        identity: Identity,
        conversation: Conversation,
        scores: Sequence[MessageScores | None],
        arrived: float | None = None,
    ) -> Turn:
        """Judge a request. It counts against the caller only once it is concluded."""
        arrived = arrived or time.time()
        if "session" not in Stages.of(policy).running:
            return Turn()
        owner, history = _owner(policy.name, identity.hash), History(conversation)
        keys = [Key("identity", owner, tenant=policy.name)]
        keys += [Key("conversation", owner, name, policy.name) for name in history.names]
        previous = conversation.previous_response_id
        if previous:
            keys.append(_id_key(owner, previous, policy.name))
        stored, *turns = await self.store.read(keys)
        record, inherited = read_only(stored), turns.pop() if previous else None
        turn = Turn(degraded=self.degraded, arrived=arrived)
        turn.conversation = int(inherited) if inherited else conversation_id(conversation)
        for rule, sanction in record.sanctions.items():
            _apply_sanction(turn, policy, rule, sanction)
        if not _blocks(turn):
            scores = supplied_scores(conversation, scores)
            tokens = conversation.characters() // CHARACTERS_PER_TOKEN
            turn.evidence = Evidence(
                policy,
                owner,
                identity.shared,
                record,
                history,
                history.steps(turns, scores),
                scores,
                counts_of(scores[history.newest :]),
                tokens,
                self._p99_before(policy.name, tokens),
            )
            self._judge(turn, turn.evidence)
        if _blocks(turn):
            turn.evidence = None  # requests during a block are not counted
        return turn

    def conclude(self, turn: Turn, outcome: Outcome) -> list[Finding]:
        """Count the exchange, and return the findings that its outcome adds to the turn's."""
        evidence, turn.evidence = turn.evidence, None
        if evidence is None:
            return []
        happened = {
            REFUSALS: outcome.refused or outcome.cut or outcome.input_action is Action.BLOCK,
            INPUT_HITS: outcome.input_action is not Action.ALLOW,
            OUTPUT_HITS: outcome.output_hits,
        }
        news = {name: 1 for name, count in happened.items() if count}
        later = Turn(list(turn.findings), arrived=turn.arrived)
        # After a clean exchange, only a rule that reads the answer's score can come out differently.
        if news or any("output_score" in rule.when for rule in evidence.policy.session.rules):
            evidence.steps.add_counts(news)
            evidence.counts = union(evidence.counts, news)
            evidence.output_score, evidence.output_cut = outcome.output_score, outcome.cut
            self._judge(later, evidence)
            turn.alert |= later.alert
            turn.sanctions |= later.sanctions
        self._remember(evidence, outcome.response_id, turn.arrived)
        if outcome.response_id and turn.conversation:
            key = _id_key(evidence.owner, outcome.response_id, evidence.policy.name)
            self.store.update(key, lambda _: Entry(b"%d" % (turn.conversation or 0)), turn.arrived)
        return later.findings[len(turn.findings) :]

    async def sanctions(self, tenant: str, identity_hash: str) -> dict[str, Sanction]:
        """The identity's blocks and tightenings that have yet to end, by rule."""
        [stored] = await self.store.read([Key("identity", _owner(tenant, identity_hash), tenant=tenant)])
        return {rule: own for rule, own in read_only(stored).sanctions.items() if own.until > time.time()}

    async def blocked_for(self, tenant: str, identity_hash: str) -> float | None:
        sanctions = (await self.sanctions(tenant, identity_hash)).values()
        until = max((s.until for s in sanctions if s.enforced and s.tighten_by is None), default=0)
        return left if (left := until - time.time()) > 0 else None

    async def unblock(self, tenant: str, identity_hash: str) -> None:
        """End the identity's blocks and tightenings."""
        self._edit(tenant, _owner(tenant, identity_hash), IdentityRecord.lift, math.inf)
        await self.store.flush()

    async def erase(self, tenant: str, identity_hash: str) -> None:
        """Forget the identity and its conversations, those still open too. Raises StoreError."""
        await self.store.erase(_owner(tenant, identity_hash), time.time())

    def claim(self, stored_id: str, tenant: str) -> None:
        """Note whose an id at the upstream is, unless another tenant has it. Other workers see it at once."""
        self.store.claim(response_name(stored_id), tenant)

    async def share_claims(self) -> None:
        """Await this between claiming an id and sending it to the client, so that every replica knows it."""
        await self.store.share_claims()

    async def owner_of(self, stored_id: str) -> str | None:
        return await self.store.owner_of(response_name(stored_id))

    async def close(self) -> None:
        await self.store.close()

    def _p99_before(self, tenant: str, tokens: int) -> float:
        if self._lengths is None:
            return math.inf
        if tenant not in self._lengths:
            self._lengths[tenant] = Lengths(self.store, Key("lengths", _owner(tenant)))
        lengths = self._lengths[tenant]
        p99 = lengths.p99
        lengths.add(tokens)
        return p99

    def _judge(self, turn: Turn, evidence: Evidence) -> None:
        for firing in firings(evidence):
            turn.alert |= firing.alert
            if firing.action in ("block", "tighten"):
                self._impose(turn, evidence, firing)
            elif firing.action == "strip":
                _add(turn, _finding(firing.rule.name, Action.REDACT))
                if _enforces(evidence.policy):
                    turn.strip.update(many_shot_messages(evidence))
            else:
                _add(turn, _finding(firing.rule.name))

    def _impose(self, turn: Turn, evidence: Evidence, firing: Firing) -> None:
        rule, policy = firing.rule, evidence.policy
        tighten_by = rule.tighten_by if firing.action == "tighten" else None
        sanction = Sanction(time.time() + rule.duration, tighten_by, _enforces(policy))
        self._edit(
            policy.name,
            evidence.owner,
            lambda record: record.sanctions.update({rule.name: sanction}),
            turn.arrived,
        )
        _apply_sanction(turn, policy, rule.name, sanction)
        _add(turn, _finding(rule.name))

    def _remember(self, evidence: Evidence, response_id: str | None, arrived: float) -> None:
        tenant = evidence.policy.name
        if evidence.counts:
            note = evidence.note()
            self._edit(tenant, evidence.owner, lambda record: record.add(note), arrived)
        if response_id:
            evidence.read_wording()  # the next request won't bring this one's text
        elif evidence.steps.counts == [{}]:
            return  # the history will show all that there is to know of a quiet first turn
        entry = Entry(evidence.steps.encode())
        for name in filter(None, (evidence.history.name, response_id and response_name(response_id))):
            self.store.update(Key("conversation", evidence.owner, name, tenant), lambda _: entry, arrived)

    def _edit(self, tenant: str, owner: str, edit: Callable[[IdentityRecord], None], arrived: float) -> None:
        self.store.update(Key("identity", owner, tenant=tenant), IdentityRecord.change(edit), arrived)


def _enforces(policy: Policy) -> bool:
    return "session" in Stages.of(policy).enforcing


def _blocks(turn: Turn) -> bool:
    return any(finding.action is Action.BLOCK for finding in turn.findings)


def _add(turn: Turn, finding: Finding) -> None:
    if all(old.rule != finding.rule or old.action.rank < finding.action.rank for old in turn.findings):
        turn.findings.append(finding)


def _apply_sanction(turn: Turn, policy: Policy, rule: str, sanction: Sanction) -> None:
    left = sanction.until - time.time()
    enforcing = _enforces(policy)
    if left <= 0 or (enforcing and not sanction.enforced):
        return
    turn.sanctions[rule] = sanction
    if sanction.tighten_by is None:
        _add(turn, _finding(rule, Action.BLOCK))
        if enforcing:
            turn.blocked_for = max(left, turn.blocked_for or 0)
    elif enforcing or not Stages.of(policy).enforcing & {"input", "output"}:
        # Where no stage enforces, tighter thresholds change only what is recorded.
        turn.tighten = max(turn.tighten, sanction.tighten_by)
