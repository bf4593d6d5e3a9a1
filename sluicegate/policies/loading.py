"""From files to effective policies: inheritance, overrides, keys, and errors that name the line."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from sluicegate.core import PolicyError
from sluicegate.core.secrets import read_secret, secret_paths
from sluicegate.core.setting_types import Mode, as_list
from sluicegate.policies.documents import Document, read_document
from sluicegate.policies.error_messages import describe
from sluicegate.policies.schema import DEFAULT_TENANT, Policy, PolicyFile
from sluicegate.policies.tenants import PolicySet, key_digest

Model = TypeVar("Model", bound=BaseModel)


def load_policies(path: Path | str | None = None) -> PolicySet:
    """The policies of a file, or the defaults, for judging text: no upstream or key is needed."""
    return PolicyLoader(Path(path) if path else None).load()


@dataclass
class PolicyLoader:
    path: Path | None
    serving: bool = False  # every named key must be set
    upstream: str | None = None  # the command line's overrides
    mode: Mode | None = None
    overlay: dict[str, Any] = field(default_factory=dict)
    sources: list[Path] = field(default_factory=list)  # what the last attempt read, or tried to

    def load(self, *, needs_keys: bool = False) -> PolicySet:
        """With `needs_keys`, a file that lists no keys admits nobody, where it would admit everybody."""
        self.sources = [self.path] if self.path else []
        self.sources += secret_paths() if self.serving else []
        root = self._read_main()
        if isinstance(folder := root.get("tenants"), str):
            self.sources.append(self._folder / folder)
        needs_keys = needs_keys or "tenants" in root
        sources = self._tenant_sources(root)
        self.sources += [source for source in sources.values() if isinstance(source, Path)]
        written = {name: _tidied(_read_tenant(source)) for name, source in sources.items()}
        root = _tidied(root).under(Document.of(self.overlay, "command line"))
        if self.upstream:
            root = root.under(Document.of({"upstream": {"url": self.upstream}}, "--upstream"))
        top = self._validate(PolicyFile, root.without("tenants", "defaults", "session_rules"))

        shared = root.without(*(key for key in root if key not in ("upstream", "session_rules")))
        base = _inherit(_with_session_rules(shared), _map(root, "defaults"))
        documents = {
            name: _inherit(base.without("key_env", "key_sha256"), own) for name, own in written.items()
        }
        defaults = self._policy(DEFAULT_TENANT, base)
        tenants = {name: self._policy(name, document) for name, document in documents.items()}

        has_keys = bool(defaults.key_env or defaults.key_sha256)
        keyless = not (needs_keys or has_keys)
        keys: dict[str, Policy] = {}
        if self.serving:
            top.events.check_environment()
            if keyless or has_keys:
                if DEFAULT_TENANT in tenants:
                    # The two would share sessions, events and stored responses.
                    place = root.places["tenants"]
                    raise PolicyError(f"{place}: `defaults` has keys, and so the name {DEFAULT_TENANT!r}")
                self._admit(defaults, base, keys)
            for name, policy in tenants.items():
                self._admit(policy, documents[name], keys)
        return PolicySet(defaults, tenants, keys, top.state, top.events, top.server, keyless)

    def still_listed(self, current: PolicySet) -> set[str]:
        """The digests of the keys in force that the files have not dropped, for files that do not load.

        A section that is missing or cannot be parsed says nothing about its keys, so they stay.
        """
        try:
            root = self._read_main()
            sources = self._tenant_sources(root, missing_ok=True)
        except PolicyError:
            return set(current.keys)
        listed: set[str] = set()
        unclear = [] if "tenants" in root else list(current.tenants.values())
        if isinstance(defaults := root.get("defaults"), Document):
            listed.update(_digests(defaults))
        else:
            unclear.append(current.defaults)
        for name, source in sources.items():
            try:
                listed.update(_digests(_read_tenant(source)))
            except PolicyError:
                if name in current.tenants and isinstance(source, Path) and os.path.exists(source):
                    unclear.append(current.tenants[name])
        names = {policy.name for policy in unclear}
        return {digest for digest, owner in current.keys.items() if digest in listed or owner.name in names}

    def file_of(self, tenant: str) -> tuple[Path | None, list[str]]:
        source = self._tenant_sources(self._read_main()).get(tenant)
        if isinstance(source, Path):
            return source, []
        return self.path, ["defaults"] if source is None else ["tenants", tenant]

    @property
    def _folder(self) -> Path:
        return self.path.parent if self.path else Path()

    def _read_main(self) -> Document:
        return read_document(self.path) if self.path else Document()

    def _tenant_sources(self, root: Document, missing_ok: bool = False) -> Mapping[str, Document | Path]:
        """Each tenant's settings, or the file that has them."""
        if (listed := root.get("tenants")) is None:
            return {}
        if isinstance(listed, Document):
            return {
                name: self._folder / own if isinstance(own, str) else _map(listed, name)
                for name, own in listed.items()
            }
        place = root.places["tenants"]
        if isinstance(listed, str):
            folder = self._folder / listed
            return {} if missing_ok and not os.path.exists(folder) else _tenant_files(folder, place)
        if listed == []:
            return {}
        raise PolicyError(f"{place}: `tenants` takes a map of names, or a folder")

    def _policy(self, name: str, document: Document) -> Policy:
        policy = self._validate(Policy, document).named(name)
        if policy.input.head:
            self.sources.append(policy.input.head)
        return policy.in_mode(self.mode) if self.mode else policy

    def _validate(self, model: type[Model], document: Document) -> Model:
        try:
            return model.model_validate(document, context={"folder": self._folder})
        except ValidationError as error:
            problems = [describe(detail, model, document, self.path) for detail in error.errors()]
            raise PolicyError("\n".join(dict.fromkeys(problems))) from None

    def _admit(self, policy: Policy, document: Document, keys: dict[str, Policy]) -> None:
        """Check that a tenant can be served, and register its keys."""
        for number, server in enumerate(policy.upstream.all if policy.upstream else ()):
            route: list[str | int] = ["routes", number - 1] if number else []
            if server.api_key_env:
                _secret(server.api_key_env, document.place_of(["upstream", *route, "api_key_env"]))
        place = document.places.get("key_env") or document.places.get("key_sha256")
        for digest in (*policy.key_sha256, *(key_digest(_secret(name, place)) for name in policy.key_env)):
            if (owner := keys.setdefault(digest, policy)) is not policy:
                raise PolicyError(f"{place}: tenants {owner.name!r} and {policy.name!r} have the same key")


def _read_tenant(source: Document | Path) -> Document:
    return source if isinstance(source, Document) else read_document(source, may_be_blank=True)


def _tenant_files(folder: Path, place: str) -> dict[str, Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise PolicyError(f"{place}: {folder} is not a folder that can be read: {error.strerror}") from None
    found: dict[str, Path] = {}
    for path in paths:
        is_policy = path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith(".")
        if is_policy and found.setdefault(path.stem, path) != path:
            raise PolicyError(f"{path}: a second file for tenant {path.stem!r}")
    return found


def _digests(document: Document) -> Iterator[str]:
    """The keys that a tenant's settings name, before those settings are validated."""
    yield from (str(digest).lower() for digest in as_list(document.get("key_sha256")))
    for variable in as_list(document.get("key_env")):
        with suppress(PolicyError):
            yield key_digest(read_secret(str(variable)))


def _secret(variable: str, place: str | None) -> str:
    try:
        return read_secret(variable)
    except PolicyError as error:
        raise PolicyError(f"{place}: {error}") from None


def _map(parent: Document, key: str) -> Document:
    if (value := parent.get(key)) is None:
        return Document()
    if not isinstance(value, Document):
        raise PolicyError(f"{parent.places[key]}: {key}: expected a map of keys")
    return value


def _tidied(document: Document, path: tuple[str, ...] = ()) -> Document:
    """Drop keys with no value, such as a section whose lines are all commented out."""
    tidy = Document()
    # A topic with no examples is kept, to be refused: without it, its list might hold nobody to anything.
    are_topics = path[-2:] in (("topics", "allow"), ("topics", "deny"))
    for key, value in document.items():
        is_tool_list = key == "allow" and path in (("tools",), ("defaults", "tools"))
        if is_tool_list and key in document.blanks:
            raise PolicyError(
                f"{document.places[key]}: tools.allow: nothing is listed. "
                "Write `allow: []` to allow no tool, or `allow: '*'` to allow every tool"
            )
        # An empty `key_env` is kept, to be refused: without it the tenant would have no key.
        if value is not None or are_topics or key.endswith(("_env", "_sha256")):
            tidy.put(
                key,
                _tidied(value, (*path, key)) if isinstance(value, Document) else value,
                document.places[key],
            )
    return tidy


def _with_session_rules(document: Document) -> Document:
    """`session_rules` is another spelling of `session.rules`."""
    if "session_rules" not in document:
        return document
    place = document.places["session_rules"]
    if "rules" in _map(document, "session"):
        raise PolicyError(f"{place}: give `session_rules` or `session.rules`, not both")
    rules = Document.of({"session": {"rules": document["session_rules"]}}, place)
    return document.without("session_rules").under(rules)


def _inherit(base: Document, own: Document) -> Document:
    inherited, upstream = _map(base, "upstream"), _map(own, "upstream")
    is_elsewhere = upstream.get("url", inherited.get("url")) != inherited.get("url")
    if inherited and (is_elsewhere or upstream.get("pass_key") or "api_key_env" in upstream):
        # One server's key must never travel to another.
        base = base.without()
        dropped = ["pass_key"] if inherited.get("pass_key") else []
        base["upstream"] = inherited.without("api_key_env", *dropped)
    return base.under(_with_session_rules(own))
