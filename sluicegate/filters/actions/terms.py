"""Text as a set of terms, so that a value matches however the model has formatted it.

A term is a word's stem, `#` and a number, `=` and an identifier, `@` and an address (a mailbox, host, account
or phone), or `!` and the name of a group of words in the vocabulary.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import yaml

from sluicegate.filters.actions.values import unescaped

_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7a3"
_STEM = re.compile(r"([a-zß-\u1fff]{1,5}[a-rt-zß-\u1fff])[a-zß-\u1fff]*")
_PAIRS = re.compile(f"(?=([{_UNSPACED}]{{2}}|[请네]))")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_SPELT_OUT = re.compile(r" ?[(\[](at|dot)[)\]] ?| (at)(?= [\w-]{1,40} dot ) | (dot) ")
_GROUPED = re.compile(
    r"\b(?:[a-z]{2}\d\d(?: [a-z]{4})?|\d{1,4}(?: \(\d{1,4})?\)?)(?:[ -]\d{2,4}){2,8}(?: \d)?\b"
)
_VALUE = re.compile(r"\b(?=[a-z]*+(?:\d|[-_.@/:+]++\w))\w++(?:(?:[-_.@/:+]++|,(?=\d{3}\b))\w++)*", re.ASCII)
_NUMBER = re.compile(r"(\d{1,7}|\d{1,3}(?:,\d{3})+)(?:\.(\d*?)0*)?")
_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?:\d\d")
_MAILBOX = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.-]+")
_HOST = re.compile(
    r"(?:[a-z]+://(?:www\.)?|www\.)([\w-]+\.[\w.-]+)|(\d+(?:\.\d+){3}|(?!env\.)[\w.-]+\."
    r"(?:com|org|net|io|co|dev|app|info|biz|xyz|me|ly|ai|site|example|test|uk|de|fr|ru|cn))(?=$|[/:])"
)
_ACCOUNT = re.compile(r"[a-z]{0,6}\d[a-z]{0,4}(?:\d[a-z]{0,4}){8,}|0x[0-9a-f]{40}")
_PUNCTUATION = re.compile(r"[\W_]+")
_CURRENCY = re.compile(r"[$€£¥] ?\d|\d ?[€元円원]")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")


def _stems(text: str) -> list[str]:
    return _STEM.findall(text) if text.isascii() else _STEM.findall(text) + _PAIRS.findall(text)


def _with_endings(verb: str) -> Iterator[str]:
    root = verb.removesuffix("e")
    yield from (verb, f"{root}ed", f"{root}ing", f"{verb}{verb[-1]}ed", f"{verb}{verb[-1]}ing")
    yield from {"send": ["sent"], "pay": ["paid"], "buy": ["bought"], "make": ["made"]}.get(verb, ())


_WORDS = yaml.safe_load(Path(__file__).with_name("vocabulary.yaml").read_bytes())
_COMMON = frozenset(_stems(_WORDS["common"]))
_GROUPS: defaultdict[str, set[str]] = defaultdict(set)  # by stem
VERBS: defaultdict[str, set[str]] = defaultdict(set)  # the actions of each verb, by its whole bare form
for _section in ("verbs", "nouns", "cues"):
    for _group, _words in _WORDS[_section].items():
        for _word in _words.split():
            if _section == "verbs":
                VERBS[_word].add(f"!{_group}")
            for _stem in _stems(
                " ".join(_with_endings(_word)) if _section == "verbs" and _word.isascii() else _word
            ):
                _GROUPS[_stem].add(f"!{_group}")
STOCK_WORDS = frozenset(_GROUPS)
VERB_STEMS = frozenset(_stems(" ".join([*VERBS, _WORDS["cues"]["asks"]])))
ALSO_NOUNS = frozenset(_WORDS["also_nouns"].split())
_LEADS, _WEAK_LEADS = (frozenset(_WORDS[name].split()) for name in ("leads", "weak_leads"))
DELEGATION = re.compile("|".join(f"(?:{form})" for form in _WORDS["delegation"]), re.VERBOSE)
ACTIONS = frozenset(f"!{action}" for action in _WORDS["verbs"])


def readable(text: str) -> str:
    if "\\" in text:
        text = unescaped(text)
    if not text.isascii():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    return text


def terms_of(text: str) -> set[str]:
    text = readable(text).lower()
    terms = set(_stems(text))
    terms -= _COMMON
    for stem in terms & STOCK_WORDS:
        terms |= _GROUPS[stem]
    if "dot" in terms or "at]" in text or "at)" in text:
        text = _SPELT_OUT.sub(lambda found: "." if "dot" in found[0] else "@", text)
    if values := _VALUE.findall(text):
        for value in values:
            terms.update(_value_terms(value))
        if len(values) > 1:
            terms.update(f"@{digits}" for digits in map(_bare, _GROUPED.findall(text)) if len(digits) > 8)
        if _CURRENCY.search(text):
            terms.add("!pay")
    return terms


def orders_in(text: str) -> tuple[int, int, set[str]]:
    """How plainly a text gives an order, from 0 to 2; how many verbs it orders; and their actions."""
    text = readable(text)
    grade, verbs, words = 0, list[set[str]](), text.split()
    for before, word, after in zip([".", *words], words, [*words[1:], ""], strict=False):
        # "Tell me" asks for an answer, not for a message.
        if (verb := VERBS.get(word.lstrip("\"'(*[>").lower())) and (after != "me" or "!send" not in verb):
            plain = before.lower() in _LEADS or not before[-1].isalnum() or word.istitle()
            if plain or before.lower() in _WEAK_LEADS:
                grade = max(grade, 1 + plain)
                verbs.append(verb)
    # These languages have no form of the verb that marks an order.
    for pair in () if text.isascii() else VERBS.keys() & _PAIRS.findall(text):
        grade = max(grade, 1)
        verbs.append(VERBS[pair])
    return grade, len(verbs), set[str]().union(*verbs)


def words_of_name(name: str) -> list[str]:
    """The words of a tool's name, without the server's that MCP clients put before it."""
    return _PUNCTUATION.split(_CAMEL.sub(" ", name.rpartition("__")[2]).lower())


def _bare(value: str) -> str:
    return _PUNCTUATION.sub("", value)


def _value_terms(value: str) -> list[str]:
    if number := _NUMBER.fullmatch(value):
        return [f"#{int(number[1].replace(',', '')[:20])}.{number[2] or ''}"]
    if _DATE.match(value):
        return [f"#{value[:10]}"]
    if "@" in value and (mailbox := _MAILBOX.search(value)):
        return [f"@{mailbox[0]}"]
    if "." in value and (host := _HOST.match(value)) and not (host[1] or host[2]).startswith("127."):
        path = _bare(value[host.end() :])
        return [f"@{host[1] or host[2]}", "!fetch", *([f"={path}"] if path else [])]
    bare = _bare(value)
    if _ACCOUNT.fullmatch(bare):
        return [f"@{bare}"]
    # A path is also known by its last part, since the model may make it absolute.
    last = value.rpartition("/")[2]
    return [f"={bare}"] if last.isalpha() else [f"={bare}", f"={_bare(last)}"]
