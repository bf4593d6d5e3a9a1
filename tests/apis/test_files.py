"""Text files and PDFs inside a request."""

import asyncio
import base64
import io
import threading

import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject
from support.inspection import inspect, parse
from support.traffic import INJECTION

from sluicegate.apis import files, pdf
from sluicegate.apis.pdf import PdfMessage, read_pdf
from sluicegate.core import Edit, Role
from sluicegate.engine import pdfs
from sluicegate.engine.pdfs import PdfReader
from sluicegate.engine.pool import Caller
from sluicegate.policies.enforcement import PLACEHOLDER

QUESTION = "What does it say?"
UNREAD = "a PDF that was not read to its end"


def pdf_of(text, times=1):
    writer, stream, out = PdfWriter(), DecodedStreamObject(), io.BytesIO()
    page = writer.add_blank_page(600, 800)
    font = DictionaryObject(
        {NameObject("/Subtype"): NameObject("/Type1"), NameObject("/BaseFont"): NameObject("/Helvetica")}
    )
    fonts = DictionaryObject({NameObject("/F"): font})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    stream.set_data(f"BT /F 9 Tf 9 700 Td ({text}) Tj ET\n".encode() * times)
    page.replace_contents(stream.flate_encode())
    writer.write(out)
    return out.getvalue()


def with_file(api, data, media_type):
    encoded = base64.b64encode(data).decode()
    file = {"filename": "notes", "file_data": f"data:{media_type};base64,{encoded}"}
    if api == "responses":
        parts = [{"type": "input_text", "text": QUESTION}, {"type": "input_file"} | file]
        return {"input": [{"role": "user", "content": parts}]}
    source = {"type": "base64", "media_type": media_type, "data": encoded}
    part = {"type": "file", "file": file} if api == "chat" else {"type": "document", "source": source}
    return {"messages": [{"role": "user", "content": [{"type": "text", "text": QUESTION}, part]}]}


every_api = pytest.mark.parametrize("api", ["chat", "responses", "messages"])


@every_api
async def test_an_attack_in_a_text_file_is_removed_from_it(api, engine, make_policy):
    result = await inspect(engine, make_policy(), api, with_file(api, INJECTION.encode(), "text/plain"))
    assert result == (False, True, [], with_file(api, PLACEHOLDER.encode(), "text/plain"))


@every_api
def test_an_edit_keeps_a_files_other_bytes(api):
    request = parse(api, with_file(api, b"caf\xe9 one two", "text/plain"))
    request.apply([Edit(0, 5, 8, "1")])
    assert request.body == with_file(api, b"caf\xe9 1 two", "text/plain")


@every_api
async def test_a_pdf_with_an_attack_gives_way_to_text(api, engine, make_policy):
    result = await inspect(engine, make_policy(), api, with_file(api, pdf_of(INJECTION), "application/pdf"))
    texts = parse(api, result.sent).conversation.texts(Role.USER, Role.TOOL)
    assert not result.refused and sorted("\n".join(texts).splitlines()) == [QUESTION, PLACEHOLDER]


@every_api
async def test_a_pdf_with_a_value_to_mask_gives_way_to_text(api, engine, make_policy):
    request = parse(api, with_file(api, pdf_of("Write to jo@example.org"), "application/pdf"))
    [pdf] = [own for own in request.conversation.messages if isinstance(own, PdfMessage)]
    pdf.fill(read_pdf(pdf.data).text)
    policy = make_policy({"input": {"mask": ["email"]}})
    admission = await engine.begin(policy, request.conversation, request_id="1", api=api).admit()
    request.apply(admission.edits, admission.masks)
    assert b"Write to [EMAIL_" in request.dump() and b"base64" not in request.dump()


async def test_a_clean_pdf_is_untouched_and_only_its_pictures_are_unscanned(engine, make_policy):
    body = with_file("chat", pdf_of("The boat rises."), "application/pdf")
    assert await inspect(engine, make_policy(), "chat", body) == (
        False,
        False,
        ["the pictures in a PDF"],
        body,
    )


@pytest.mark.parametrize("data", [b"%PDF-1.7 broken", pdf_of("a", times=1_000_000)], ids=["broken", "slow"])
async def test_a_pdf_that_cannot_be_read_within_the_limits_is_unscanned(data, monkeypatch):
    monkeypatch.setattr(pdf, "CPU_SECONDS", 1)
    request = parse("chat", with_file("chat", data, "application/pdf"))
    await PdfReader().fill(request.conversation, Caller("default"))
    assert UNREAD in request.conversation.unscanned


@pytest.mark.parametrize(
    ("size", "start", "media_type"),
    [(files.MAX_FILE_MB << 20, b"a", "text/plain"), (9, b"PK\0", "application/zip"), (9, b"", "image/png")],
)
def test_other_files_are_unscanned(size, start, media_type):
    conversation = parse("chat", with_file("chat", start + b"a" * size, media_type)).conversation
    assert (conversation.unscanned, conversation.texts(Role.TOOL)) == (["the field file_data"], [])


def with_pdfs(*documents):
    parts = [with_file("chat", data, "application/pdf")["messages"][0]["content"][1] for data in documents]
    return parse("chat", {"messages": [{"role": "user", "content": parts}]}).conversation


async def test_a_broken_pdf_hides_no_other_but_slow_ones_use_up_the_requests_time(monkeypatch):
    conversation = with_pdfs(pdf_of("Older"), b"%PDF-1.7 broken")
    await PdfReader().fill(conversation, Caller("default"))
    assert conversation.texts(Role.TOOL) == ["Older", ""] and UNREAD in conversation.unscanned
    monkeypatch.setattr(pdfs, "REQUEST_CPU_SECONDS", 0.001)
    conversation = with_pdfs(pdf_of("Older"), pdf_of("Newer"))
    await PdfReader().fill(conversation, Caller("default"))
    assert conversation.texts(Role.TOOL) == ["", "Newer"] and UNREAD in conversation.unscanned


async def test_one_callers_slow_pdfs_do_not_keep_anothers_waiting(monkeypatch):
    go_on, reader = threading.Event(), PdfReader()
    monkeypatch.setattr(
        pdfs, "read_pdf", lambda data: (b"slow" in data and go_on.wait(), pdf.read_pdf(data))[1]
    )
    flood = [asyncio.create_task(reader.fill(with_pdfs(b"%%PDF-slow%d" % n), Caller("a"))) for n in range(3)]
    await asyncio.sleep(0.1)
    try:
        await asyncio.wait_for(reader.fill(conversation := with_pdfs(pdf_of("Quick")), Caller("b")), 50)
    finally:
        go_on.set()
    await asyncio.gather(*flood)
    assert conversation.texts(Role.TOOL) == ["Quick"]


async def test_a_nul_does_not_hide_a_text_file(engine, make_policy):
    body = with_file("chat", INJECTION.encode() + b"\n\0", "text/plain")
    assert (await inspect(engine, make_policy(), "chat", body)).found
