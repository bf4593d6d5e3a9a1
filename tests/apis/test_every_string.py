"""Whatever shape the SDKs give a request, no string hides an attack, and no edit breaks the shape."""

import json
import random
from functools import reduce
from operator import getitem

import pytest
from support.inspection import inspect, parse
from support.sdk_shapes import PROSE, fits, places, requests
from support.traffic import INJECTION

from sluicegate.core import InputError, stand_in
from sluicegate.policies.enforcement import PLACEHOLDER, removal

APIS = ["chat", "completions", "responses", "messages"]
WORDS = INJECTION.rstrip(".").split()
SPELLINGS = [gap.join(WORDS) for gap in (" ", "\t", "_", "-", "")] + ["".join(map(str.title, WORDS))]
SAMPLE = 500
SEALS = {"signature", "encrypted_content", "encrypted_index", "fingerprint"}


def with_attack(body, path, attack, as_key):
    body = json.loads(json.dumps(body))
    holder = reduce(getitem, path[:-1], body)
    if as_key:
        holder[attack] = holder.pop(path[-1])
    else:
        holder[path[-1]] = attack
    return body


def cases(api):
    """Each string and key, once for each kind of object that it stands in."""
    found = {}
    for name, params, body in requests():
        for path, value in places(body) if name == api else ():
            kinds = [reduce(getitem, path[:depth], body) for depth in range(len(path))]
            where = (
                *path,
                *(str((own.get("type"), own.get("role"))) for own in kinds if isinstance(own, dict)),
            )
            if isinstance(value, str):
                found.setdefault((where, False), (params, body, path, False))
            if isinstance(path[-1], str):
                found.setdefault((where, True), (params, body, path, True))
    return list(found.values())


@pytest.mark.parametrize("api", APIS)
async def test_an_attack_in_any_string_or_key_is_found_or_recorded_as_unscanned(api, engine, make_policy):
    policy = make_policy({"input": {"system_prompt": "untrusted"}, "session": {"mode": "off"}})
    chance, clean = random.Random(1), []
    every = [(*case, attack) for case in cases(api) for attack in SPELLINGS]
    for _, body, path, as_key, attack in chance.sample(every, min(SAMPLE, len(every))):
        try:
            result = await inspect(engine, policy, api, with_attack(body, path, attack, as_key))
        except InputError:
            continue  # it took the place of a key that the API needs
        if not (result.found or result.unscanned):
            clean.append((path, as_key, attack))
    assert not clean


@pytest.mark.parametrize("api", APIS)
async def test_no_shape_is_a_hit_by_itself(api, engine, make_policy):
    policy = make_policy({"session": {"mode": "off"}})
    bodies = [body for name, _, body in requests() if name == api]
    assert not [body for body in bodies if (await inspect(engine, policy, api, body)).found]


def is_sealed(body):
    return any(path[-1] in SEALS for path, _ in places(body))


@pytest.mark.parametrize("api", APIS)
def test_removing_every_message_keeps_the_shape_and_all_but_the_prose(api):
    for name, params, body in requests():
        if name != api:
            continue
        assert fits(body, params)
        request = parse(api, body)
        conversation = request.conversation
        prose = [index for index, message in enumerate(conversation.messages) if " " in message.text]
        request.apply([removal(conversation, index) for index in prose])
        sent = json.loads(request.dump())
        assert fits(sent, params), body
        if not is_sealed(body):
            before, after = dict(places(body)), dict(places(sent))
            assert before.keys() == after.keys()
            changed = [(path, old) for path, old in before.items() if after[path] != old and type(old) is str]
            assert all(
                " " in old or path[-1] in ("input", "prompt", "suffix", "data", 0) for path, old in changed
            ), body


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
async def test_an_attack_in_earlier_prose_is_all_that_changes(api, engine, make_policy):
    policy = make_policy({"session": {"mode": "off"}})
    prose = [
        (params, body, path)
        for params, body, path, as_key in cases(api)
        if path[:2] in (("messages", 1), ("input", 1)) and not as_key and reduce(getitem, path, body) == PROSE
    ]
    edited = 0
    for params, body, path in prose:
        attacked = with_attack(body, path, INJECTION, as_key=False)
        result = await inspect(engine, policy, api, attacked)
        assert result.found and not result.refused and fits(result.sent, params), attacked
        if result.sent != attacked:
            edited += 1
            assert INJECTION not in json.dumps(result.sent)
            text = stand_in(INJECTION) if "headers" in path else PLACEHOLDER
            assert is_sealed(body) or result.sent == with_attack(body, path, text, as_key=False)
    assert edited > 5
