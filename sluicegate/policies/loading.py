"""From files to effective policies: inheritance, overrides, keys, and errors that name the line."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from sluicegate.core import PolicyError
from sluicegate.core.setting_types import Mode
from sluicegate.core.settings import read_variable
from sluicegate.policies.documents import Document, read_document
from sluicegate.policies.schema import DEFAULT_TENANT, Policy, PolicyFile
from sluicegate.policies.tenants import PolicySet, key_digest

Model = TypeVar("Model", bound=BaseModel)


def load_policies(path: Path | str | None = None) -> PolicySet:
    """The policies of a file, or the defaults, for judging text: no upstream or key is needed."""
    return PolicyLoader(Path(path) if path else None).load()


@dataclass
class PolicyLoader:
    path: Path | None
    serving: bool = False  # every tenant needs an upstream, and every named key must be set
    upstream: str | None = None  # the command line's overrides
    mode: Mode | None = None
    overlay: dict[str, Any] = field(default_factory=dict)
    sources: list[Path] = field(default_factory=list)  # what the last attempt read, or tried to

    def load(self) -> PolicySet:
        self.sources = []
        root = self._read(self.path) if self.path else Document()
        written = self._tenant_documents(root)
        root = _tidied(root).under(Document.of(self.overlay, "command line"))
        if self.upstream:
            root = root.under(Document.of({"upstream": {"url": self.upstream}}, "--upstream"))
        for key in root:
            if key in Policy.model_fields and key not in PolicyFile.model_fields:
                raise PolicyError(f"{root.places[key]}: unknown key {key!r} here; put it under `defaults`")
        top = self._validate(PolicyFile, root.without("tenants", "defaults", "session_rules"))

        shared = root.without(*(key for key in root if key not in ("upstream", "session_rules")))
        base = _inherit(_with_session_rules(shared), _map(root, "defaults"))
        documents = {
            name: _inherit(base.without("key_env", "key_sha256"), own) for name, own in written.items()
        }
        defaults = self._policy(DEFAULT_TENANT, base)
        tenants = {name: self._policy(name, document) for name, document in documents.items()}

        keys: dict[str, Policy] = {}
        if self.serving:
            top.events.check_environment()
            if not tenants or defaults.key_env or defaults.key_sha256:
                if DEFAULT_TENANT in tenants:
                    # The two would share sessions, events and stored responses.
                    place = root.places["tenants"]
                    raise PolicyError(f"{place}: `defaults` has keys, and so the name {DEFAULT_TENANT!r}")
                self._admit(defaults, base, keys)
            for name, policy in tenants.items():
                self._admit(policy, documents[name], keys)
        return PolicySet(defaults, tenants, keys, top.state, top.events, top.server)

    @property
    def _folder(self) -> Path:
        return self.path.parent if self.path else Path()

    def _read(self, path: Path) -> Document:
        self.sources.append(path)
        return read_document(path)

    def _tenant_documents(self, root: Document) -> dict[str, Document]:
        if "tenants" not in root:
            return {}
        listed, place = root["tenants"], root.places["tenants"]
        if isinstance(listed, str):
            found = self._tenant_folder(self._folder / listed, place)
        elif isinstance(listed, Document):
            found = {
                name: self._read(self._folder / own) if isinstance(own, str) else _map(listed, name)
                for name, own in listed.items()
            }
        elif listed is None:
            found = {}
        else:
            raise PolicyError(f"{place}: `tenants` takes a map of names, or a folder")
        if not found:
            raise PolicyError(f"{place}: `tenants` lists nobody; remove it to give every caller the defaults")
        return {name: _tidied(document) for name, document in found.items()}

    def _tenant_folder(self, folder: Path, place: str) -> dict[str, Document]:
        self.sources.append(folder)
        try:
            paths = sorted(folder.iterdir())
        except OSError as error:
            raise PolicyError(
                f"{place}: {folder} is not a folder that can be read: {error.strerror}"
            ) from None
        found = {}
        for path in paths:
            if path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith("."):
                if path.stem in found:
                    raise PolicyError(f"{path}: a second file for tenant {path.stem!r}")
                found[path.stem] = self._read(path)
        return found

    def _policy(self, name: str, document: Document) -> Policy:
        policy = self._validate(Policy, document).named(name)
        if policy.input.head:
            self.sources.append(policy.input.head)
        return policy.in_mode(self.mode) if self.mode else policy

    def _validate(self, model: type[Model], document: Document) -> Model:
        try:
            return model.model_validate(document, context={"folder": self._folder})
        except ValidationError as error:
            problems = dict.fromkeys(self._describe(detail, document) for detail in error.errors())
            raise PolicyError("\n".join(problems)) from None

    def _describe(self, detail: ErrorDetails, document: Document) -> str:
        path = detail["loc"]
        place = document.place_of([*path, *detail.get("ctx", {}).get("path", ())]) or self.path
        message = detail["msg"].removeprefix("Value error, ")
        if detail["type"] == "model_type":
            message = "expected a map of keys"
        elif detail["type"] == "tuple_type":
            message = "expected a list"
        return f"{place}: {'.'.join(map(str, path))}: {message}" if path else f"{place}: {message}"

    def _admit(self, policy: Policy, document: Document, keys: dict[str, Policy]) -> None:
        """Check that a tenant can be served, and register its keys."""
        if policy.upstream is None:
            where = f"{self.path}: " if self.path else ""
            raise PolicyError(f"{where}no upstream; set `upstream.url` or pass --upstream")
        if policy.upstream.api_key_env:
            _secret(policy.upstream.api_key_env, document.place_of(["upstream", "api_key_env"]))
        place = document.places.get("key_env") or document.places.get("key_sha256")
        for digest in (*policy.key_sha256, *(key_digest(_secret(name, place)) for name in policy.key_env)):
            if (owner := keys.setdefault(digest, policy)) is not policy:
                raise PolicyError(f"{place}: tenants {owner.name!r} and {policy.name!r} have the same key")


def _secret(variable: str, place: str | None) -> str:
    try:
        return read_variable(variable)
    except PolicyError as error:
        raise PolicyError(f"{place}: {error}") from None


def _map(parent: Document, key: str) -> Document:
    if (value := parent.get(key)) is None:
        return Document()
    if not isinstance(value, Document):
        raise PolicyError(f"{parent.places[key]}: {key}: expected a map of keys")
    return value


def _tidied(document: Document) -> Document:
    """Drop keys with no value, such as a section whose lines are all commented out."""
    tidy = Document()
    for key, value in document.items():
        # An empty `key_env` is kept, to be refused: without it the tenant would have no key.
        if value is not None or key.endswith(("_env", "_sha256")):
            tidy.put(key, _tidied(value) if isinstance(value, Document) else value, document.places[key])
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
    if inherited and upstream.get("url", inherited.get("url")) != inherited.get("url"):
        # One server's key must never travel to another.
        base = base.without()
        base["upstream"] = inherited.without("api_key_env")
    return base.under(_with_session_rules(own))
