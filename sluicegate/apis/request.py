"""Gathers a request's text into messages, and remembers where each came from so that it can be edited."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import partial
from typing import Any, NamedTuple

from sluicegate.apis import jsonio, options
from sluicegate.apis.calls import tool_call, tool_name
from sluicegate.apis.definitions import (
    definition_message,
    definition_strings,
    distinct_message,
    runs_upstream,
    setting_strings,
)
from sluicegate.apis.files import InlineFile
from sluicegate.apis.jsonio import Json, Slot, TooLarge
from sluicegate.apis.keys import has_words, is_identifier
from sluicegate.apis.pdf import UNREAD_PDF, PdfMessage
from sluicegate.apis.request_edits import BodyEditor, edited_texts
from sluicegate.apis.request_masks import fitted, is_kept
from sluicegate.apis.shapes import members, refuse_aliases
from sluicegate.apis.strings import Located, StringFinder
from sluicegate.core import Conversation, Edit, InputError, Message, Role, TextKind, scannable
from sluicegate.core.pausing import pause_point

_TOOL_HOLDERS = ("tools", "add", "replace", "tool", "definition")


class _Source(NamedTuple):
    place: str
    strings: Iterable[Located]  # for a definition or a file, a generator that runs only if there is an edit


class ParsedRequest:
    """One request. An API's `read` fills it in."""

    def __init__(self, body: Any, max_messages: int = sys.maxsize) -> None:
        """`body` is the request's bytes, or JSON that was parsed already. Raises InputError."""
        self._raw = body if isinstance(body, bytes) else None
        body = body if self._raw is None else jsonio.load_strictly(self._raw)
        if not isinstance(body, dict):
            raise InputError("The request body must be a JSON object.")
        refuse_aliases(body, options.KNOWN)
        self.body: Json = body
        self.conversation = Conversation([], model=_text(body.get("model")))
        self.bypasses: list[str] = []  # options that would get round the checks, and how
        self._sources: list[_Source] = []
        self._max_messages = max_messages
        self._place: str | None = None
        self._tools_called: dict[str | None, str] = {}  # by the call's id
        self.conversation.tools = self._tools = set[str]()

    def entries(self, key: str) -> Iterator[Slot]:
        """The members of a top-level field. What is added meanwhile is said to sit in that member."""
        name = _place_name(key)
        for holder, at in members(self.body, key):
            self._place = name if holder is self.body else f"{name}[{at}]"
            yield holder, at
        self._place = None

    def add(
        self,
        role: Role,
        *sources: Slot,
        calls: Sequence[Json] = (),
        call_id: Any = None,
        tool: Any = None,
        standalone: bool = False,
    ) -> None:
        """Add one message, of all the text under the sources. A file among them is a message of its own."""
        pause_point()
        finder = StringFinder(sources, self.note_unscanned)
        about: dict[str, Any] = {"standalone": standalone}
        if role is Role.TOOL:
            about["call_id"] = call_id = _text(call_id)
            about["tool"] = (call_id and self._tools_called.get(call_id)) or _text(tool)
        place = self._place or _place_in(self.body, sources)
        for file in finder.files:
            message = PdfMessage(file.pdf, **about) if file.pdf else Message(Role.TOOL, file.text, **about)
            self._append(message, _Source(place, _file_strings(file, message)))
            if file.pdf:
                self.note_unscanned("the pictures in a PDF")
                self.note_unscanned(UNREAD_PDF)
        if calls:
            about["calls"] = tuple([tool_call(call, finder.parsed) for call in calls])
            self._tools_called.update([(call.id, call.name) for call in about["calls"]])
        parts = finder.parts()
        if len(parts) == 1 and len(strings := parts[0]) == 1 and strings[0].kind is TextKind.CONTENT:
            message = Message(role, strings[0].text, **about)
        else:
            strings = [string for part in parts for string in part]
            texts = ["\n".join([string.text for string in part]) for part in parts]
            message = Message(role, texts, layout=[(len(own.text), own.kind) for own in strings], **about)
        self._append(message, _Source(place, strings))

    def add_definition(self, slot: Slot, declares: bool = True) -> None:
        """Add a tool or a schema. Of a list of tools, however it is wrapped, each is a message of its own."""
        holder, key = slot
        value = holder[key]
        place = self._place or _place_in(self.body, [slot])
        is_tool = declares and isinstance(value, dict)
        if is_tool and runs_upstream(value):
            self.note_unscanned(options.HOSTED_TOOLS)
        if is_tool and (inner := [key for key in _TOOL_HOLDERS if isinstance(value.get(key), dict | list)]):
            strings = list(definition_strings(holder, key, skip=inner))
            self._append(distinct_message(strings), _Source(place, strings))
            for key in inner:
                for member in members(value, key):
                    self.add_definition(member)
            return
        name = _text(tool_name(value)) if is_tool else None
        if name:
            self._tools.add(name)
        self._append(definition_message(value, name), _Source(place, definition_strings(holder, key)))

    def add_to_newest_turn(self, *sources: Slot) -> None:
        """Add a user's text that sits outside the messages. Call it after the messages are in."""
        messages, newest = self.conversation.messages, self.conversation.newest_turn()
        count = len(messages)
        self.add(Role.USER, *sources, standalone=True)
        if not messages[-1].parts:
            del messages[-1], self._sources[-1]
        messages[newest:] = messages[count:] + messages[newest:count]
        self._sources[newest:] = self._sources[count:] + self._sources[newest:count]

    def add_options(self, own: Set[str]) -> None:
        """Add every top-level field but the API's `own`. Call it first, as models read these first."""
        body = self.body
        metadata = body.get("metadata")
        self.conversation.user = (
            _name(body.get("safety_identifier"))
            or _name(body.get("user"))
            or (_name(metadata.get("user_id")) if isinstance(metadata, dict) else None)
        )
        self.bypasses += options.bypasses(body)
        for key, value in body.items():
            if key in own or (not value and key in options.KNOWN):
                continue
            if key in options.UNSEEN:
                self.note_unscanned(options.UNSEEN[key])
            if key in options.SETTINGS:
                self.add_setting((body, key))
            elif key in options.TOOL_LISTS:
                for slot in self.entries(key):
                    self.add_definition(slot)
            elif options.is_plain(key, value):
                continue
            elif key in options.SCHEMAS:
                self.add_definition((body, key), declares=False)
            elif key in options.INSTRUCTIONS:
                self.add_setting((body, key), Role.SYSTEM)
            elif key == "documents":
                for slot in self.entries(key):
                    self.add(Role.TOOL, slot, standalone=True)
            else:
                # An unknown option is a document, unless it holds only a few single words.
                self.add(
                    Role.DEFINITION if options.is_short(value) else Role.TOOL, (body, key), standalone=True
                )

    def add_setting(self, slot: Slot, role: Role = Role.DEFINITION) -> None:
        """Add only the strings that could hold a sentence."""
        found = setting_strings(*slot)
        # The end user's name is only ever stored as a hash.
        strings = [string for string in found if string.text != self.conversation.user]
        if len(strings) < len(found):
            self.note_unscanned("words in the end user's id")
        if strings:
            layout = [(len(string.text), string.kind) for string in strings]
            text = "\n".join([string.text for string in strings])
            message = Message(role, text, layout=layout, standalone=True)
            self._append(message, _Source(self._place or _place_in(self.body, [slot]), strings))

    def note_unscanned(self, reason: str) -> None:
        if reason not in self.conversation.unscanned:
            self.conversation.unscanned.append(reason)

    def place_of(self, index: int) -> str:
        """Where a message sits in the request, such as `messages[3]`."""
        return self._sources[index].place

    def slots_of(self, index: int) -> list[Slot]:
        """The strings of a message that stand in the body as they are."""
        return [
            (own.holder, own.key)
            for own in self._strings(index)
            if not (own.is_key or own.encoded) and own.key in jsonio.keys_of(own.holder)
        ]

    def apply(self, edits: Iterable[Edit], masks: Iterable[Edit] = ()) -> None:
        """Write all of a request's edits and stand-ins into its body, in one call. They may overlap."""
        by_message: defaultdict[int, tuple[list[Edit], list[Edit]]] = defaultdict(lambda: ([], []))
        for side, group in enumerate((edits, masks)):
            for edit in group:
                by_message[edit.message][side].append(edit)
        editor, tools = BodyEditor(), {*self._tools, *self._tools_called.values()}
        for index, (removals, stand_ins) in by_message.items():
            message, strings = self.conversation.messages[index], self._strings(index)
            is_distinct = message.role is Role.DEFINITION and not message.standalone
            copies: dict[str | int, list[Located]] = {}
            for at, string in enumerate(strings):
                copies.setdefault(string.text if is_distinct else at, []).append(string)
            groups = list(copies.values())
            texts = [group[0].text for group in groups]
            edited = partial(edited_texts, message.segments(index), texts)
            cleaned = edited(removals)
            for at, text in (edited([*removals, *stand_ins]) if stand_ins else cleaned).items():
                if at in cleaned:
                    for string in groups[at]:
                        editor.write(string, text)
                elif not any(is_kept(string, tools) for string in groups[at]):  # `required` repeats keys
                    for string in groups[at]:
                        editor.put(string, fitted(string, text))
        editor.finish(self.body)

    def dump(self) -> bytes:
        """The body as it is now, with its numbers spelt as the caller spelt them."""
        return jsonio.dump(self.body) if self._raw is None else jsonio.dump_like(self.body, self._raw)

    def _strings(self, index: int) -> list[Located]:
        strings = list(self._sources[index].strings)
        self._sources[index] = self._sources[index]._replace(strings=strings)
        return strings

    def _append(self, message: Message, source: _Source) -> None:
        if len(self._sources) >= self._max_messages:
            raise TooLarge(f"The request has over {self._max_messages:,} messages (`limits.messages`).")
        self.conversation.messages.append(message)
        self._sources.append(source)


def _file_strings(file: InlineFile, message: Message) -> Iterator[Located]:
    yield Located(
        message.text if file.pdf else file.text, TextKind.CONTENT, file.holder, file.key, encoded=file
    )


def _place_in(body: Json, sources: Sequence[Slot]) -> str:
    return _place_name(sources[0][1]) if sources and sources[0][0] is body else "options"


def _place_name(key: str) -> str:
    """It goes in a header, so a key that could be an attack is not repeated."""
    return key if key in options.KNOWN or (is_identifier(key) and not has_words(key)) else "options"


def _name(value: Any) -> str | None:
    """Applications often number their users, and some upstreams accept that."""
    return str(value) if type(value) is int else _text(value)


def _text(value: Any) -> str | None:
    return scannable(value) if isinstance(value, str) and value else None
