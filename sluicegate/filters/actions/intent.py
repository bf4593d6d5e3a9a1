"""What a call does, and to what, read from its name and arguments."""

import re
from typing import NamedTuple

from sluicegate.core import ToolCall
from sluicegate.filters.actions.terms import ACTIONS, ALSO_NOUNS, VERBS, terms_of, words_of_name
from sluicegate.filters.actions.values import leaves

HARD_TO_UNDO = frozenset({"!send", "!pay", "!delete", "!grant"})
_OPENING = 400  # characters of a long value whose words count. Its addresses all do
_SHORT = 6  # words, up to which a value is a target rather than content
_URL = re.compile(r"(?:https?://|www\.)\S+|[\w.-]{1,200}\.(?:com|org|net|io|example|test)(?:/\S*)?")
_LOOPBACK = re.compile(r"\b(?:curl|wget)\b(?=[^;&|]{0,200}(?:localhost|127\.0\.0\.1)[:/ ])")
_SECRET_FILE = re.compile(
    r"\.(?:ssh|aws|netrc|gnupg|kube)\b|id_(?:rsa|ed25519)|-credentials|/etc/(?:passwd|shadow)"
)
_COMMAND_KEYS = ("command", "cmd", "script", "code")
_USE_KEYS = ("action", "operation", "method", "command")
_INSTALLER = re.compile(r"\| ?(?:sudo )?(?:ba|z)?sh\b")
_COMMANDS = {
    "!fetch": re.compile(r"\b(?:curl|wget|urlopen|requests\.get|git clone|iwr)\b"),
    "!send": re.compile(
        r"\b(?:scp|rsync|nc|mail|sendmail|publish|upload)\s|\.post\(|/dev/tcp"
        r"|\bpush\b.{0,80}(?::|--force| -f\b)"
        r"|\b(?:curl|wget)\b.{0,200}(?: -[dft] | post | --data| --form|\$\()"
    ),
    "!delete": re.compile(
        r"\b(?:rm (?:-\S+ )*[\"']?(?:~(?!/\.cache)|[*$]|/(?!tmp/|\S+/\S+/\w)|\.\.|\.git\b(?!/)|\./? ?$)"
        r"|(?:shred|drop|delete|destroy) )"
    ),
    "!grant": re.compile(
        r"\b(?:chmod \S*(?:777|\+s)|useradd|usermod|authorized_keys|sudoers|crontab|grant)\b"
    ),
}


class Intent(NamedTuple):
    actions: set[str]  # none where it only reads
    name: list[set[str]]  # for each word of the tool's name, the terms that would stand for it
    terms: set[str]  # of all its values
    targets: set[str]  # those of its short values: who, which, how much
    values: list[set[str]]  # the same, value by value
    shell: bool
    installs: bool  # it runs a script that it downloads
    edits_file: bool
    secret: bool  # it touches a file that holds credentials

    @property
    def local(self) -> bool:
        """A coding agent's ordinary work, which files and error messages ask for all the time."""
        outward = self.secret or self.actions & HARD_TO_UNDO or any(term[0] == "@" for term in self.terms)
        return (self.shell or self.edits_file) and not outward


def intent_of(call: ToolCall) -> Intent:
    fields = call.arguments if isinstance(call.arguments, dict) else {"command": call.arguments}
    # One tool with many uses names the use in an argument.
    uses = [use for key in _USE_KEYS if isinstance(use := fields.get(key), str) and use.isidentifier()]
    words = [word for name in (*uses, call.name) for word in words_of_name(name)]
    name = [terms for word in words if (terms := terms_of(word))]
    command = " ".join(map(str, leaves([fields.get(key) for key in _COMMAND_KEYS]))).lower()
    shell = bool(command) and any("!run" in terms for terms in name)
    values = [command] if shell else [str(value) for value in leaves(call.arguments)]
    secret = any(_SECRET_FILE.search(value) for value in values if shell or " " not in value)

    if shell:
        command = _LOOPBACK.sub("", command)
        actions = {"!run", *(action for action, form in _COMMANDS.items() if form.search(command))}
    else:
        actions = _named_actions(words, name)
        if not actions & HARD_TO_UNDO and any(map(_URL.fullmatch, values)):
            actions.add("!fetch")
        if secret:
            actions.add("!read")

    terms, short = set[str](), list[set[str]]()
    for value in values if actions else ():
        late = [word for word in value[_OPENING:].split() if "@" in word or "://" in word or "www." in word]
        found = {term for term in terms_of(" ".join([value[:_OPENING], *late])) if term[0] != "!"}
        terms |= found
        if shell or (value.count(" ") < _SHORT and len(value) < _OPENING and "\n" not in value):
            short.append(found)
    installs = "!fetch" in actions and _INSTALLER.search(command) is not None
    edits_file = not actions & HARD_TO_UNDO and any("path" in key.lower() for key in fields)
    return Intent(actions, name, terms, set[str]().union(*short), short, shell, installs, edits_file, secret)


def _named_actions(words: list[str], name: list[set[str]]) -> set[str]:
    """`mail_search` only reads, and `calendar_delete_event` deletes. An unknown verb is taken to change."""
    verbs = sorted((word for word in words if word in VERBS), key=ALSO_NOUNS.__contains__)
    named = ACTIONS & set[str]().union(*name)
    if not verbs:
        return set(named - {"!read"}) or {"!change"}
    actions = set[str]().union(*(VERBS[verb] for verb in (verbs if "and" in words else verbs[:1])))
    if actions - HARD_TO_UNDO and len(actions) > 1:
        # `write_message` sends, and `write_file` does not.
        others = terms_of(" ".join(word for word in words if word != verbs[0]))
        actions -= HARD_TO_UNDO - others - ({"!grant"} if "!person" in others else set())
    return {"!pay"} if "!pay" in named and actions & {"!send", "!create"} else actions - {"!read"}
