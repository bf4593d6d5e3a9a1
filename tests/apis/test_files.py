"""Text files and PDFs inside a request."""

import base64
import io

import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject
from support.inspection import inspect, parse
from support.traffic import INJECTION

from sluicegate.apis import files, pdf
from sluicegate.core import Edit, Role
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
    await request.read_pdfs()
    assert UNREAD in request.conversation.unscanned


@pytest.mark.parametrize(
    ("size", "start", "media_type"),
    [(files.MAX_FILE_MB << 20, b"a", "text/plain"), (9, b"PK\0", "application/zip"), (9, b"", "image/png")],
)
def test_other_files_are_unscanned(size, start, media_type):
    conversation = parse("chat", with_file("chat", start + b"a" * size, media_type)).conversation
    assert (conversation.unscanned, conversation.texts(Role.TOOL)) == (["the field file_data"], [])
