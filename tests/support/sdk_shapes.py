"""Requests of every shape that the official SDKs' parameter types allow, and a check against those types."""

import types
import typing
from functools import cache

import typing_extensions as hints
from anthropic.types.beta.message_create_params import MessageCreateParamsBase
from openai.types import completion_create_params as completions
from openai.types.beta import response_create_params as beta_responses
from openai.types.chat import completion_create_params as chat
from openai.types.responses import response_create_params as responses

HELLO = {"role": "user", "content": "What is a lock for?"}
# Each API's types, and the least that it needs.
PARAMS = [
    ("chat", chat.CompletionCreateParamsBase, {"messages": [HELLO]}),
    ("completions", completions.CompletionCreateParamsBase, {"prompt": "A lock is"}),
    ("responses", responses.ResponseCreateParamsBase, {"input": [HELLO]}),
    ("responses", beta_responses.ResponseCreateParamsBase, {"input": [HELLO]}),
    ("messages", MessageCreateParamsBase, {"messages": [HELLO], "max_tokens": 9}),
]
PROSE = "The barge is in the lock."

_PROSE_KEYS = {"content", "text", "description", "thinking", "output", "stdout", "title", "instructions"}
_SAMPLES = {int: 7, float: 0.5, bool: True, object: {"note": PROSE, "size": 3}}
_WRAPPERS = (hints.Required, hints.NotRequired, hints.Annotated)


@cache
def _fields(shape):
    return hints.get_type_hints(shape, include_extras=True)


def _examples(shape, key, within):
    origin, arguments = hints.get_origin(shape), hints.get_args(shape)
    if origin in _WRAPPERS:
        return _examples(arguments[0], key, within)
    if origin in (typing.Literal, hints.Literal):
        return [max(arguments, key=lambda value: len(str(value)))]
    if origin in (typing.Union, types.UnionType):
        return [example for member in arguments for example in _examples(member, key, within)]
    if hints.is_typeddict(shape):
        if shape in within:
            return []
        fields = {name: _examples(own, name, (*within, shape)) for name, own in _fields(shape).items()}
        return [
            {name: own[at % len(own)] for name, own in fields.items() if own}
            for at in range(max(map(len, fields.values()), default=1))
        ]
    if origin is dict:
        return [{"colour": example} for example in _examples(arguments[1], "text", within)]
    if origin in (list, typing.get_origin(typing.Iterable), typing.get_origin(typing.Sequence)):
        return [[example] for example in _examples(arguments[0], key, within)]
    if shape is str:
        return [f'{{"note": "{PROSE}"}}' if key == "arguments" else PROSE if key in _PROSE_KEYS else "x_1"]
    return [_SAMPLES[shape]] if shape in _SAMPLES else []


@cache
def requests():
    """(api, type, body): the least request with one more field, item or block, until each has been shown."""
    found = {}
    for api, params, least in PARAMS:
        for name, shape in _fields(params).items():
            for example in _examples(shape, name, ()):
                is_history = name in ("messages", "input") and isinstance(example, list)
                body = {"model": "m"} | least | {name: [HELLO, *example, HELLO] if is_history else example}
                found.setdefault(repr((api, body)), (api, params, body))
    return list(found.values())


def fits(value, shape):
    origin, arguments = hints.get_origin(shape), hints.get_args(shape)
    if origin in _WRAPPERS:
        return fits(value, arguments[0])
    if origin in (typing.Literal, hints.Literal):
        return value in arguments
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, member) for member in arguments)
    if hints.is_typeddict(shape):
        fields = _fields(shape)
        required = {name for name, own in fields.items() if hints.get_origin(own) is hints.Required}
        return (
            isinstance(value, dict)
            and required <= value.keys() <= fields.keys()
            and all(fits(own, fields[name]) for name, own in value.items())
        )
    if origin is dict:
        return isinstance(value, dict) and all(fits(own, arguments[1]) for own in value.values())
    if origin:
        return isinstance(value, list) and all(fits(own, arguments[0]) for own in value)
    return isinstance(shape, type) and isinstance(value, shape)


def places(value, path=()):
    """The path of every value inside another, with that value."""
    members = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, member in members:
        yield (*path, key), member
        yield from places(member, (*path, key))
