"""Where the text of a legacy completion request is."""

from sluicegate.apis.keys import words
from sluicegate.apis.request import ParsedRequest
from sluicegate.apis.shapes import members
from sluicegate.core import InputError, Role

_OWN = words("prompt suffix")


def read(prompt: ParsedRequest) -> None:
    body = prompt.body
    if not isinstance(body.get("prompt"), str | list):
        raise InputError("`prompt` must be a string or a list of strings.")
    prompt.add_options(_OWN)
    slots = members(body, "prompt")
    texts = [(holder, key) for holder, key in slots if isinstance(holder[key], str)]
    if len(texts) < len(slots):
        prompt.bypasses.append("`prompt` holds token ids, which cannot be read")
    for slot in texts:
        prompt.add(Role.USER, slot)
    if "suffix" in body:
        prompt.add_to_newest_turn((body, "suffix"))
