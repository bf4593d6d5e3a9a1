"""Text files and PDFs that a request carries in base64."""

import base64
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from dataclasses import dataclass

from sluicegate.apis.jsonio import MB, Json

MAX_FILE_MB = 10

_PDF_START = b"%PDF-"
_PDF_LEAD_IN = 1024  # bytes that readers skip in search of the start
_MEDIA = ("image/", "audio/", "video/")


@dataclass(slots=True)
class InlineFile:
    holder: Json
    key: str
    prefix: str  # of a data URL
    pdf: bytes | None
    text: str = ""

    def write_back(self) -> None:
        if not self.pdf:
            data = self.text.encode("utf-8", "surrogateescape")
            self.holder[self.key] = self.prefix + base64.b64encode(data).decode()

    def as_text(self, block: Json) -> Json:
        """A PDF cannot be edited, so its edited text replaces `block`, the source or part that holds it."""
        if block.get("type") == "base64":
            return {"type": "text", "media_type": "text/plain", "data": self.text}
        return {"type": "input_text" if block.get("type") == "input_file" else "text", "text": self.text}


def inline_file(holder: Json, key: str) -> InlineFile | None:
    """The file in a field, unless it is too large, is not base64, or is neither text nor a PDF."""
    value = holder[key]
    is_url = value.startswith("data:")
    if not (is_url or key == "file_data" or (key == "data" and holder.get("type") == "base64")):
        return None
    prefix = value[: value.find(",", 0, 256) + 1] if is_url else ""
    if is_url and not prefix.endswith(";base64,"):
        return None
    declared = prefix.removeprefix("data:") or str(holder.get("media_type"))
    if declared.startswith(_MEDIA) or len(value) * 3 // 4 > MAX_FILE_MB * MB:
        return None
    with suppress(ValueError):
        encoded = value[len(prefix) :].replace("\n", "").replace("\r", "")
        data = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        is_text = declared.startswith("text/")
        if not is_text and _PDF_START in data[:_PDF_LEAD_IN]:
            return InlineFile(holder, key, prefix, data)
        is_utf16 = data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
        if "pdf" not in declared and (b"\0" not in data or (is_text and not is_utf16)):
            text = data.decode("utf-8", "surrogateescape" if is_text else "strict")
            return InlineFile(holder, key, prefix, None, text)
    return None
