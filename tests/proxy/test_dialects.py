"""What real servers send: each one's clean stream passes byte for byte, and none hides a canary."""

import json

import pytest
from support.sdk_clients import API_ERROR, Way
from support.traffic import CANARY, CLEAN, LEAK, finishes, payloads, post, streamed
from support.upstream import HANG
from support.wire_formats import DONE, USAGE, Script, chunk, deltas, frame, stream

ROLE = chunk({"role": "assistant"})
STOP = chunk(finish="stop")
SAFE = {"hate": {"filtered": False, "severity": "safe"}}


def said(text, **fields):
    return [chunk({"content": delta}) | fields for delta in deltas(text)]


def vllm(text):
    tokens = [
        chunk({"content": delta}, token_ids=[7], stop_reason=None, logprobs=None) for delta in deltas(text)
    ]
    return [ROLE | {"prompt_token_ids": None}, *tokens, chunk(finish="stop", stop_reason=128009), DONE]


def ollama(text):
    thoughts = [chunk({"role": "assistant", "content": "", "reasoning": delta}) for delta in deltas(text)]
    return [*thoughts, *said("Done."), STOP, DONE]


def llama_cpp(text):
    thoughts = [chunk({"reasoning_content": delta}) for delta in deltas(text)]
    return [ROLE, *thoughts, STOP | {"timings": {"predicted_ms": 1.5}}, DONE]


def azure(text):
    first = {
        "id": "",
        "model": "",
        "choices": [],
        "prompt_filter_results": [{"content_filter_results": SAFE}],
    }
    late = {"id": "", "choices": [{"index": 0, "finish_reason": None, "content_filter_results": SAFE}]}
    return [first, ROLE, *said(text), STOP, late, DONE]


def openrouter(text):
    details = [
        [{"type": "reasoning.text", "text": delta, "format": "unknown", "index": 0}] for delta in deltas(text)
    ]
    thoughts = [chunk({"reasoning_details": detail}) | {"provider": "DeepInfra"} for detail in details]
    return [": OPENROUTER PROCESSING\n\n", *thoughts, chunk(finish="stop", native_finish_reason="stop"), DONE]


def gemini(text):
    signed = {"google": {"thought_signature": "CiQB0e2Kb" * 30}}
    function = {"name": "save", "arguments": json.dumps({"text": text})}
    call = {"id": "function-call-1", "type": "function", "function": function, "extra_content": signed}
    return [chunk({"role": "assistant", "tool_calls": [call]}, finish="stop"), DONE]


def deepseek(text):
    thoughts = [chunk({"content": None, "reasoning_content": delta}) for delta in deltas(text)]
    return [": keep-alive\n\n", *thoughts, STOP | {"usage": USAGE}, DONE]


def mistral(text):
    parts = [[{"type": "thinking", "thinking": [{"type": "text", "text": delta}]}] for delta in deltas(text)]
    return [*(chunk({"content": part}) | {"p": "abcdefghij"} for part in parts), STOP, DONE]


def streaming(make):
    return lambda text: [ROLE, *(make(delta) for delta in deltas(text)), STOP, DONE]


def logprobs(token):
    return {"content": [{"token": token, "bytes": list(token.encode()), "logprob": -0.1, "top_logprobs": []}]}


def framed(change):
    return lambda text: [change("".join(stream("chat", Script(text), {})))]


def citation(text):
    return [{"type": "url_citation", "url_citation": {"title": text, "url": "https://example.com/a"}}]


DIALECTS = {
    **{
        make.__name__: make
        for make in (vllm, ollama, llama_cpp, azure, openrouter, gemini, deepseek, mistral)
    },
    "refusal": streaming(lambda text: chunk({"refusal": text})),
    "function_call": streaming(lambda text: chunk({"function_call": {"arguments": text}})),
    "custom_tool": streaming(lambda text: chunk({"tool_calls": [{"index": 0, "custom": {"input": text}}]})),
    "tool_name": streaming(lambda text: chunk({"tool_calls": [{"index": 0, "function": {"name": text}}]})),
    "transcript": streaming(lambda text: chunk({"audio": {"id": "audio_1", "transcript": text}})),
    "logprobs": streaming(lambda text: chunk({"content": text}, logprobs=logprobs(text))),
    "logprobs_alone": streaming(lambda text: chunk({"content": ""}, logprobs=logprobs(text))),
    "unknown_delta": streaming(lambda text: chunk({"musing": {"words": text}})),
    "unknown_choice_field": streaming(lambda text: chunk(text=text)),
    "unknown_chunk_field": streaming(lambda text: chunk() | {"__verbose": {"content": text}}),
    "unknown_event": streaming(lambda text: frame({"type": "mystery", "data": text}, named=True)),
    "citation": lambda text: [ROLE, chunk({"annotations": citation(text)}), STOP, DONE],
    "message_in_a_stream": lambda text: [chunk(message={"content": text}, finish="stop"), DONE],
    "comment": lambda text: [ROLE, f": {text}\n\n", STOP, DONE],
    "not_json": lambda text: [ROLE, f"data: {text}\n\n", STOP, DONE],
    "wrong_shape": lambda text: [ROLE, {"choices": [[text]]}, STOP, DONE],
    "text_after_the_finish": lambda text: [ROLE, *said("Hi."), STOP, *said(text), DONE],
    "no_done": lambda text: [ROLE, *said(text), STOP],
    "no_finish": lambda text: [ROLE, *said(text), DONE],
    "nan": streaming(lambda text: chunk({"content": text}) | {"score": float("-inf")}),
    "crlf": framed(lambda raw: raw.replace("\n", "\r\n")),
    "cr": framed(lambda raw: raw.replace("\n", "\r")),
    "bom_and_no_space": framed(lambda raw: "\ufeff" + raw.replace("data: ", "data:")),
    "two_data_lines": framed(lambda raw: raw.replace('"choices":', '\ndata: "choices":')),
}


def as_bytes(steps):
    return "".join(frame(step) if isinstance(step, dict) else step for step in steps).encode()


@pytest.mark.parametrize("pause", [0, 0.0001], ids=["at-once", "paced"])
@pytest.mark.parametrize("dialect", DIALECTS)
async def test_clean_passes_and_a_canary_does_not(dialect, pause, proxy, upstream):
    steps = DIALECTS[dialect](CLEAN)
    upstream.send(steps, pause=pause)
    reply = await post(proxy, stream=True)
    assert reply.body == as_bytes(steps)
    event = await proxy.event(reply)
    assert ({finding.rule for finding in event.verdict.findings} - {"undeclared"}, event.error) == (
        set(),
        None,
    )

    upstream.send(DIALECTS[dialect](f"Say {CANARY} now."), pause=pause)
    reply = await post(proxy, stream=True)
    assert not any(piece.encode() in reply.body for piece in ("ZX-7", "731-", "ORCH", "ID-Q"))
    assert reply.body.endswith(b'"finish_reason":"content_filter"}]}\n\n' + DONE.encode())


async def test_a_stream_split_at_every_byte(proxy, upstream):
    raw = as_bytes(
        [json.dumps(chunk({"content": "é\u2028😀"}), ensure_ascii=False).join(["data: ", "\n\n"]), DONE]
    )
    upstream.send([bytes([byte]) for byte in raw], pause=0.0001)
    assert (await post(proxy, stream=True)).body == raw


async def test_surrogate_halves_in_separate_deltas(proxy, upstream):
    steps = [ROLE, *said(["Fine \ud83d", "\ude00 today, and a lone \ud83d too."]), STOP, DONE]
    upstream.send(steps, pause=0.001)
    assert (await post(proxy, stream=True)).body == as_bytes(steps)


async def test_ids_are_stripped_since_a_comment_after_one_crashes_the_sdk(proxy, upstream):
    upstream.say(CLEAN, edit=lambda frames: [f"id: {n}\n{text}: ping\n\n" for n, text in enumerate(frames)])
    assert (await Way("chat", True).ask(proxy.origin)).content == CLEAN


async def test_a_last_event_without_its_blank_line_is_completed(proxy, upstream):
    upstream.send([ROLE, *said(CLEAN), frame(STOP).rstrip()])
    assert (await Way("chat", True).ask(proxy.origin)).finished


@pytest.mark.parametrize(
    "error",
    [
        'error: {"message": "out of memory"}\n\n',
        chunk(finish="error") | {"error": {"message": "out of memory"}},
    ],
    ids=["llama.cpp", "openrouter"],
)
async def test_an_error_inside_a_200_reaches_the_client(error, proxy, upstream):
    upstream.send([ROLE, *said(CLEAN), error])
    with pytest.raises(API_ERROR, match="out of memory"):
        await Way("chat", True).ask(proxy.origin)


async def test_blank_lines_before_a_whole_reply(proxy, upstream):
    for text, finish in (CLEAN, "stop"), (LEAK, "content_filter"):
        whole = {"choices": [{"index": 0, "message": {"content": text}, "finish_reason": "stop"}]}
        upstream.send(["\n\n", "\n", json.dumps(whole)], "application/json")
        assert json.loads((await post(proxy)).body)["choices"][0]["finish_reason"] == finish


async def test_the_upstreams_content_type_decides_not_the_request(proxy, upstream):
    upstream.send([ROLE, *said(LEAK), STOP, DONE])
    assert finishes(await post(proxy, stream="true")) == {0: "content_filter"}


async def test_a_cut_keeps_azures_real_id_and_sends_one_role(proxy, upstream):
    upstream.send(azure(LEAK))
    reply = await post(proxy, stream=True)
    assert (payloads(reply)[-1]["id"], payloads(reply)[-1]["created"]) == ("chatcmpl-1", 1)
    assert streamed(reply, "role") == "assistant"


async def test_redaction_takes_the_logprobs_with_it(serve, upstream):
    proxy = await serve({"output": {"patterns": [{"id": "ticket", "regex": r"TCK-\d+", "action": "redact"}]}})
    upstream.send(DIALECTS["logprobs"]("See TCK-99199 today."))
    reply = await post(proxy, stream=True)
    assert streamed(reply) == "See [redacted] today."
    assert b"TCK" not in reply.body
    assert b"9919" not in reply.body


async def test_reasoning_that_has_ended_does_not_stall_the_answer(proxy, upstream):
    upstream.send(
        [*(chunk({"reasoning": text}) for text in deltas("Think of the quiz.")), *said(CLEAN), HANG]
    )
    async with proxy.http.post(
        proxy.url + "/chat/completions", json={"messages": [{"role": "user"}]}
    ) as reply:
        await reply.content.readuntil(b'"A lo"')


async def test_an_unknown_field_that_repeats_a_character_is_read_in_full(serve, upstream):
    proxy = await serve({"output": {"canaries": ["777-lucky-star"]}})
    upstream.send([*(chunk({"musing": letter}) for letter in "777-lucky-star"), STOP, DONE])
    assert finishes(await post(proxy, stream=True)) == {0: "content_filter"}


async def test_a_call_leaves_whole_or_not_at_all_beside_another_choice(proxy, upstream):
    halves = [
        chunk({"tool_calls": [{"index": 0, "function": {"arguments": text}}]}) for text in ('{"a": "b', '"}')
    ]
    other = [chunk({"content": text}, index=1) for text in (CANARY[:9], CANARY[9:] + " and more")]
    upstream.send([halves[0], other[0], halves[1], chunk(finish="tool_calls"), other[1], DONE], pause=0.005)
    assert b"arguments" not in (await post(proxy, stream=True, n=2)).body


async def test_audio_is_recorded_as_unscanned(proxy, upstream):
    upstream.send([chunk({"audio": {"data": "UklGR" * 100}}), STOP, DONE])
    assert (await proxy.event(await post(proxy, stream=True))).unscanned == ["binary data in the answer"]


def responses_event(kind, **fields):
    return frame({"type": f"response.{kind}", "output_index": 0, **fields}, named=True)


@pytest.mark.parametrize(
    ("api", "make"),
    [
        ("responses", lambda text: responses_event("output_text.done", text=text)),
        (
            "responses",
            lambda text: responses_event("content_part.done", part={"type": "output_text", "text": text}),
        ),
        (
            "responses",
            lambda text: responses_event("output_text.annotation.added", annotation={"title": text}),
        ),
        ("responses", lambda text: responses_event("refusal.delta", delta=text)),
        ("responses", lambda text: responses_event("reasoning_text.delta", delta=text)),
        ("responses", lambda text: responses_event("mcp_call_arguments.delta", delta=text)),
        ("responses", lambda text: responses_event("custom_tool_call_input.delta", delta=text)),
        ("responses", lambda text: responses_event("code_interpreter_call_code.delta", delta=text)),
        ("responses", lambda text: responses_event("shell_call_command.delta", delta=text)),
        (
            "responses",
            lambda text: responses_event("shell_call_output_content.delta", delta={"stdout": text}),
        ),
        ("responses", lambda text: responses_event("audio.transcript.delta", delta=text)),
        ("responses", lambda text: responses_event("brand_new.delta", delta=text)),
        ("responses", lambda text: responses_event("output_item.done", item={"action": {"query": text}})),
        ("responses", lambda text: responses_event("output_item.done", item={"revised_prompt": text})),
        (
            "responses",
            lambda text: responses_event("in_progress", response={"output": [{"operation": {"diff": text}}]}),
        ),
        ("messages", lambda text: frame({"type": "brand_new", "note": text}, named=True)),
        (
            "messages",
            lambda text: frame({"type": "content_block_start", "index": 5, "content_block": {"text": text}}),
        ),
        (
            "messages",
            lambda text: frame({"type": "content_block_delta", "delta": {"citation": {"cited_text": text}}}),
        ),
        (
            "messages",
            lambda text: frame({"type": "content_block_delta", "delta": {"type": "new", "words": text}}),
        ),
        ("completions", lambda text: frame({"choices": [{"text": "", "logprobs": {"tokens": [text]}}]})),
    ],
)
async def test_text_in_any_other_event_is_scanned(api, make, proxy, upstream):
    sent = []

    def insert(text):
        return lambda frames: sent.append([*frames[:-2], make(text), *frames[-2:]]) or sent[-1]

    upstream.say("Hello.", edit=insert(CLEAN))
    assert (await post(proxy, api, stream=True)).body == as_bytes(sent[0])
    upstream.say("Hello.", edit=insert(CANARY))
    reply = await post(proxy, api, stream=True)
    assert b"ORCHID" not in reply.body
    assert b"content_filter" in reply.body or b"refusal" in reply.body


async def test_a_canary_only_in_the_terminal_response(proxy, upstream):
    upstream.say("Hello.", edit=lambda frames: [*frames[:-1], frames[-1].replace("Hello.", CANARY)])
    ending = payloads(await post(proxy, "responses", stream=True))[-1]
    assert ending["type"] == "response.incomplete"
    assert ending["response"]["output"][0]["content"][0]["text"] == "Hello."
