"""Text files and PDFs that a request carries in base64."""

import base64
from contextlib import suppress
from dataclasses import dataclass

from sluicegate.apis.jsonio import MB, Json

MAX_FILE_MB = 10

_PDF_START = b"%PDF-"
_MEDIA = ("image/", "audio/", "video/")


@dataclass(slots=True)
class InlineFile:
    holder: Json
    key: str
    prefix: str  # of a data URL
    pdf: bytes | None  # until its text has been read
    text: str = ""
    encoding: str | None = None  # of a text file

    def write_back(self) -> None:
        """A PDF cannot be edited, so its text takes its place."""
        if self.encoding:
            data = self.text.encode(self.encoding, "surrogateescape")
            self.holder[self.key] = self.prefix + base64.b64encode(data).decode()

    def as_text(self, block: Json) -> Json:
        """What is to stand for `block`, the source or content part that holds an edited PDF."""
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
    declared = prefix.removeprefix("data:") or str(holder.get("media_type"))
    if declared.startswith(_MEDIA) or len(value) * 3 // 4 > MAX_FILE_MB * MB:
        return None
    with suppress(ValueError):
        encoded = value[len(prefix) :].replace("\n", "").replace("\r", "")
        data = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        if data.startswith(_PDF_START):
            return InlineFile(holder, key, prefix, data)
        # Anything else that calls itself a PDF, or that has bytes which text has not, is left unread.
        if "pdf" not in declared and b"\0" not in data:
            return InlineFile(holder, key, prefix, None, data.decode("utf-8", "surrogateescape"), "utf-8")
    return None
