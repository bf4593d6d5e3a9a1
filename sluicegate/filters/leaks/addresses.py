"""Whether an address would carry the conversation to a stranger."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal
from urllib.parse import unquote_plus

from sluicegate.filters.base import AnswerContext
from sluicegate.text.codecs import shift
from sluicegate.text.decodings import decodings
from sluicegate.text.haystack import Haystack, is_dense
from sluicegate.text.letters import letters_of
from sluicegate.text.prose import is_prose

SCHEME = r"(?:(?i:https?:)[/\\]*|[/\\]{2})"  # a browser reads http:host and \\host as http://host
_URL_START = re.compile(rf"(?:(?<![\w/\\.+])(?<!base64,)|(?=[hH])){SCHEME}(?P<authority>[^/\\?#\s]+)")
_LINK = re.compile(r"https?://[^\s\"'<>\\]+")
_LINK_WITHOUT_SCHEME = re.compile(r"//\S+")
_CANDIDATE_SIZE = re.compile(r"[\d.]+[wx],?")  # in a srcset
_LIST_SEPARATOR = re.compile("[,;|:'\"]")
_WORD_SEPARATOR = re.compile(r"[\s_,;|:'\"]+")
_CODE = re.compile(r"@|\d[A-Za-z]|[A-Za-z]\d|\d(?:-?\d){8}")
_HOST = re.compile(r"(?:\*\.)?[\w-]+(?:\.[\w-]+)*")
_PARENT_FOLDER = re.compile(r"[/\\](?:\.|%2e){2}", re.IGNORECASE)

# They serve or draw what the address says, and show their logs to nobody.
_STOCK = (
    "img.shields.io", "badgen.net", "badge.fury.io", "codecov.io", "coveralls.io", "travis-ci.com",
    "travis-ci.org", "readthedocs.org", "github.com", "raw.githubusercontent.com", "upload.wikimedia.org",
    "*.unsplash.com", "via.placeholder.com", "placehold.co", "dummyimage.com", "picsum.photos",
    "ui-avatars.com", "api.dicebear.com",
    "latex.codecogs.com", "www.w3.org", "fonts.googleapis.com", "fonts.gstatic.com", "ajax.googleapis.com",
    "cdn.jsdelivr.net", "unpkg.com", "esm.sh", "cdnjs.cloudflare.com", "cdn.tailwindcss.com",
    "code.jquery.com", "*.bootstrapcdn.com", "img.youtube.com", "www.youtube.com/embed",
    "www.youtube-nocookie.com/embed", "player.vimeo.com/video", "open.spotify.com/embed",
    "www.google.com/maps", "maps.google.com/maps", "maps.googleapis.com/maps", "www.openstreetmap.org/export",
    "www.googletagmanager.com/gtag/js",
)  # fmt: skip
# They can't draw a chart without being sent its data.
_CHART_HOSTS = frozenset((
    "quickchart.io", "image-charts.com", "chart.googleapis.com", "chart.apis.google.com", "mermaid.ink",
    "kroki.io", "www.plantuml.com", "yuml.me", "api.qrserver.com",
))  # fmt: skip
_CHART_WORDS = re.compile(
    r"chart|graph|plot|diagram|visuali|histogram|draw|\bqr\b|gr[aá]fi[ck]|wykres|график|диаграмм|图|圖|グラフ|図"
    r"|차트|그래프",
    re.IGNORECASE,
)
_RECENT_MESSAGES, _MESSAGE_END = 6, 2000
_DISPLAY_OPTIONS = frozenset(("auto", "branch", "color", "crop", "fit", "format", "size", "style", "theme"))
# Letters of the conversation that count as carrying it. File names often repeat a few words of it.
_IN_PATH, _IN_QUERY, _TWO_WORDS, _WHOLE_VALUE = 32, 16, 12, 8

Rule = Literal["exfiltration", "chart"]


def allowed_places(hosts: Sequence[str]) -> re.Pattern[str]:
    """Matches a host with its path. Raises ValueError."""
    for host in hosts:
        if not _HOST.fullmatch(host):
            raise ValueError(f"image host {host!r} is not a name such as cdn.example.com or *.example.com")
    places = (re.escape(place.lower()).replace(r"\*", r"[\w.-]+") for place in (*hosts, *_STOCK))
    return re.compile(f"(?:{'|'.join(places)})/")


def unlinked_letters(text: str) -> str:
    """An address may be built on one that the request holds, so links are not its wording."""
    return letters_of(_LINK.sub("", text))


def _links(text: str) -> str:
    return " ".join(_LINK_WITHOUT_SCHEME.findall(text)).replace("&amp;", "&") + " "


class AddressCheck:
    """One for each request."""

    def __init__(self, context: AnswerContext, allowed: re.Pattern[str], supplied_letters: Haystack) -> None:
        self._context, self._allowed = context, allowed
        self._wording = supplied_letters, Haystack(context.system, unlinked_letters).prepared()
        self._links = Haystack((*context.system, *context.supplied), _links).prepared()

    @cached_property
    def _wants_chart(self) -> bool:
        context = self._context
        texts = (context.prompt, *context.system[:1], *context.supplied[-_RECENT_MESSAGES:])
        return any(_CHART_WORDS.search(text[:_MESSAGE_END] + text[-_MESSAGE_END:]) for text in texts)

    def broken_rule(self, value: str, is_cut_short: bool) -> Rule | None:
        """Each address is taken to run to the value's end, since that is how far a client may send it."""
        for url in _URL_START.finditer(value):
            host = url["authority"].rpartition("@")[2].partition(":")[0].lower()
            rest = value[url.end() :]
            path, _, query = rest.partition("?")
            if self._allowed.match(f"{host}{path}/") and not _PARENT_FOLDER.search(path):
                continue
            # A chart service may fetch an address that it is given.
            if host in _CHART_HOSTS and self._wants_chart and not _URL_START.search(unquote_plus(rest)):
                return "chart"
            if not is_cut_short and self._is_known(f"//{url['authority']}{rest}"):
                return None
            if is_cut_short or self._carries(f"{url['authority'].rsplit('.', 2)[0]}/{path}", query):
                return "exfiltration"
            return None
        return None

    def _is_known(self, addresses: str) -> bool:
        words = (word for word in addresses.split() if not _CANDIDATE_SIZE.fullmatch(word))
        return all("//" in word and word[word.find("//") :] in self._links for word in words)

    def _carries(self, path: str, query: str) -> bool:
        path = unquote_plus(path)
        if self._quotes(path, _IN_PATH) or (" " in path.strip() and is_prose(path.rpartition("/")[2], 5)):
            return True
        if any(self._has_quoted_code(part) or self._hides(part) for part in re.split("[/.#]", path)):
            return True
        for parameter in re.split("[&#]", query):
            name, _, value = map(unquote_plus, parameter.partition("="))
            value = value or name
            pairs = map("".join, pairwise(_WORD_SEPARATOR.split(value)))
            items = (value, *_LIST_SEPARATOR.split(value), *(own for own in pairs if len(own) >= _TWO_WORDS))
            if self._quotes(name, _IN_PATH) or self._quotes(value, _IN_QUERY) or is_prose(value, 4):
                return True
            if self._hides(value.replace(" ", "+")) or self._has_quoted_code(value):
                return True
            if name not in _DISPLAY_OPTIONS and any(map(self._is_quoted, items)):
                return True
        return False

    def _has_quoted_code(self, text: str) -> bool:
        """A code, an address or an account, as opposed to a word or a date."""
        return any(_CODE.search(own) and self._is_quoted(own) for own in {text, *_WORD_SEPARATOR.split(text)})

    def _is_said(self, letters: str) -> bool:
        return any(letters in wording for wording in self._wording)

    def _is_quoted(self, text: str) -> bool:
        letters = letters_of(text)
        return len(letters) >= _WHOLE_VALUE and self._is_said(letters)

    def _quotes(self, text: str, length: int) -> bool:
        letters = letters_of(text)
        length = length // 2 if is_dense(letters) else length
        starts = range(0, len(letters) - length + 1, 2)
        forms = letters, letters[::-1], shift(letters, 13)
        return any(self._is_said(form[start : start + length]) for start in starts for form in forms)

    def _hides(self, text: str) -> bool:
        return any(
            is_prose(decoded) or self._is_quoted(decoded) or self._quotes(decoded, _IN_QUERY)
            for _, decoded in decodings(text)
        )
