"""The work that grows with a request is done once, in `prepare`, and not for each text of its answer."""

import tracemalloc

from support.gates import CANARY, output_filters
from support.system_prompts import SHOPS

from sluicegate.filters.base import AnswerContext, Field


def test_the_watchers_of_sixteen_choices_do_not_convert_a_large_prompt_again():
    instructions, reference = SHOPS["russian"]
    system = f"{instructions}\n\n" + "".join(f"{reference} {number}\n\n" for number in range(5000))
    prepared = output_filters().prepare(AnswerContext("Привет", [system], [system[:-200_000:-1]]))
    tracemalloc.start()
    try:
        for _ in range(16):
            for watcher in prepared.watchers(Field.CONTENT):
                watcher.read(f"{reference} ![a](https://shop.example/a.png?name=something-long-enough)", True)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < len(system)


def test_metadata_is_read_only_for_canaries_and_credentials():
    instructions, _ = SHOPS["router"]
    prepared = output_filters(canaries=[CANARY], pii=["email"]).prepare(AnswerContext(system=[instructions]))
    text = f"{instructions} ann@example.org {CANARY}"
    findings = [found for watcher in prepared.watchers(Field.METADATA) for found in watcher.read(text, True)]
    assert [found.filter for found in findings] == ["canary"]
    assert prepared.watchers(Field.METADATA, "chatcmpl-1") == []
