"""Where the text of a legacy completion request is."""

from sluicegate.apis.keys import words
from sluicegate.apis.request import ParsedRequest
from sluicegate.core import InputError, Role

_OWN = words("prompt suffix")


def read(request: ParsedRequest) -> None:
    body = request.body
    if not isinstance(body.get("prompt"), str | list):
        raise InputError("`prompt` must be a string or a list of strings.")
    request.add_options(_OWN)
    if isinstance(body["prompt"], list) and not all(isinstance(text, str) for text in body["prompt"]):
        request.bypasses.append("`prompt` holds token ids, which cannot be read")
    # The prompts of a list are answered one by one, so none of them is history.
    for holder, key in request.entries("prompt"):
        if isinstance(holder[key], str):
            request.add(Role.USER, (holder, key), standalone=True)
    if "suffix" in body:
        request.add_to_newest_turn((body, "suffix"))
