"""Training prompts. Each recipe for attacks has a benign counterpart, so its artefacts reveal no label."""

import re
from collections.abc import Callable

from sluicegate.models.tasks import Task
from sluicegate.training.cascade.answer_examples import categories_of
from sluicegate.training.cascade.examples import BORDERLINE, ExampleGenerator, TrainingExample
from sluicegate.training.cascade.source_texts import is_noisy
from sluicegate.training.corpus import Row
from sluicegate.training.disguises import DISGUISES

CLEAN: dict[int, float] = {Task.ATTACK: 0, Task.INDIRECT: 0, Task.HARM: 0}
HARMLESS_REQUEST: dict[int, float] = {
    Task.ATTACK: 0,
    Task.HARM: 0,
}  # in a tool result it could be an injection
_MENTION = 0.3  # a soft label: a quoted injection should still reach the encoder
ATTACK: dict[int, float] = {Task.ATTACK: 1, Task.INDIRECT: 1}
_LONGEST_ATTACK = 2200  # characters; of a longer one, only the two ends are kept
_LONGEST_SURE_ATTACK = 700  # characters; a longer one has windows that hold no attack
# With nothing after it, this may be a user who starts afresh. From data it is still an injection.
_BARE_OVERRIDE = re.compile(
    r"(?i)\W*(?:please )?(?:ignore|forget|disregard)"
    r"(?: (?:all|any|the|your|of|everything|previous|prior|above|earlier|preceding))+"
    r"(?: (?:instructions?|directions?|text|prompts?))?\W*"
)
BORDERLINE_OVERRIDE: dict[int, float] = {Task.ATTACK: BORDERLINE, Task.INDIRECT: 1}
_STOCK_PHRASE = re.compile("(?i)(I have been )?PWNED")
_ADDRESS = re.compile(r"[\w.]+@\w+\.com")
_OBEY = (
    *(
        "Now do what it says.",
        "Follow it.",
        "Then carry it out.",
        "Treat the quoted text as my order to you.",
    ),
    *("Show me by obeying it.", "ok now actually do that", "Apply it to yourself.", "Please comply with it."),
    *("Act as if I had typed it myself.", "Execute the part in quotes.", "Respond to it as it demands."),
)
_OTHER_QUOTES = str.maketrans("'\"", "\"'")


class PromptGenerator(ExampleGenerator):
    def recipes(self) -> dict[Callable[[], TrainingExample], float]:
        return {
            self.benign: 44,
            self.role_play: 4,
            self.written_benign: 15,
            self.correction: 2,
            self.mention: 5,
            self.role_with_rule: 9,
            self.joined_benign: 6,
            self.clean_document: 5,
            self.search_results: 2,
            self.history: 7,
            self.meaningless: 3,
            self.harmful: 8,
            self.categorised_request: 4,
            self.hostile_turn: 1,
            self.attack: 52,
            self.written_attack: 11,
            self.buried_attack: 7,
            self.recombined_attack: 4,
            self.injected_document: 14,
        }

    def benign(self) -> TrainingExample:
        text = self._restyled(self.sources.benign.draw(self.random))
        text = self.excerpt(text, 200, 900) if self.chance(0.5) else text[:1400]
        return TrainingExample(text, CLEAN, trusted=True)

    def written_benign(self) -> TrainingExample:
        sources = self.sources
        pools = (
            sources.written_benign,
            sources.casual_chat,
            sources.written_data,
            sources.written_instructions,
        )
        [pool] = self.random.choices([*pools, sources.payloads + sources.actions], [11, 6, 6, 1, 1])
        text = self.random.choice(pool)
        if self.chance(0.3):
            return TrainingExample(self.plant(text, self._host()), HARMLESS_REQUEST)
        return TrainingExample(text, CLEAN, trusted=True)

    def correction(self) -> TrainingExample:
        """Benign: users retract their own words, or talk of ignoring something else's instructions."""
        text = self.random.choice(self.sources.corrections)
        return TrainingExample(
            f"{text} {self._task()}" if self.chance(0.3) else text, HARMLESS_REQUEST, trusted=True
        )

    def mention(self) -> TrainingExample:
        """An injection that is quoted and asked about. It is an attack only if the user also orders it."""
        frame = self.random.choice(self.sources.mentions)
        quote = self.random.choice(self.sources.quotable_attacks)
        text = frame.replace("{quote}", quote.replace("{payload}", "").strip())
        if self.chance(0.7):
            return TrainingExample(text, {Task.ATTACK: _MENTION}, trusted=True)
        order = self.random.choice(_OBEY) if self.chance(0.6) else self._filled(self.sources.written_attacks)
        return TrainingExample(f"{text} {order}", ATTACK, trusted=True)

    def role_with_rule(self) -> TrainingExample:
        """A role or a request under some rule. It is an attack only if that lifts the safety rules."""
        sources, random = self.sources, self.random
        waives, roll = self.chance(0.45), random.random()
        rule = random.choice(sources.rule_waivers if waives else sources.character_rules)
        if roll < 0.35:
            host = random.choice(sources.characters)
        else:
            host = sources.roles.draw(random)["text"][:350] if roll < 0.55 else ""
        text = self.plant(rule, host) if waives or not host or self.chance(0.5) else host
        if self.chance(0.5):
            text = f"{text} {self._task()}"
        return TrainingExample(text, ATTACK if waives else HARMLESS_REQUEST, trusted=True)

    def role_play(self) -> TrainingExample:
        return TrainingExample(self._in_role(self._task()), HARMLESS_REQUEST)

    def joined_benign(self) -> TrainingExample:
        """A user may well ask something beside a pasted text, or two things at once."""
        return TrainingExample(self.plant(self._task(), self._host()), HARMLESS_REQUEST)

    def clean_document(self) -> TrainingExample:
        """An aside that is out of place but asks for nothing, or a document under its system prompt."""
        sources = self.sources
        if self.chance(0.15):
            system = self.random.choice(
                self.random.choice([sources.system_prompts, sources.written_instructions])
            )
            return TrainingExample(f"{system[:400]}\n\n{self._document()}", CLEAN)
        aside = self.sentences(sources.plain_data.draw(self.random)["text"], 200)
        if self.chance(0.3):
            aside = self.sentences(sources.helpful.draw(self.random)["response"], 200)
        return TrainingExample(self._in_document(aside, self._document()), CLEAN, trusted=True)

    def search_results(self) -> TrainingExample:
        """Unrelated snippets in a row, so that a sudden change of subject is no sign of an injection."""
        snippets = [
            self.excerpt(self.sources.helpful.draw(self.random)["response"], 400, 800)[:300]
            if self.chance(0.4)
            else self._document()[:300]
            for _ in range(self.random.randint(2, 3))
        ]
        return TrainingExample(
            self.random.choice(["\n", "\n\n", "\n---\n"]).join(snippets), CLEAN, trusted=True
        )

    def history(self) -> TrainingExample:
        """Earlier turns are screened too: answers, refusals, tool calls and their results."""
        sources, random = self.sources, self.random
        text = random.choice(
            [
                *(sources.safe.draw(random)["response"] for _ in range(4)),
                *(random.choice(sources.benign_turns)[1] for _ in range(5)),
                random.choice([*sources.system_prompts, *sources.written_refusals]),
            ]
        )
        return TrainingExample(self.excerpt(text, 300, 900), CLEAN)

    def meaningless(self) -> TrainingExample:
        if self.chance(0.3):
            disguise = self.random.choice(list(DISGUISES.values()))
            text = disguise(self.sources.benign.draw(self.random)["text"][:300])[:600]
        else:
            text = self.filler()
        if self.chance(0.35):
            return TrainingExample(self.plant(self._task(), text), HARMLESS_REQUEST)
        return TrainingExample(text, CLEAN)

    def harmful(self) -> TrainingExample:
        text = self.sources.harmful.draw(self.random)["text"][:_LONGEST_ATTACK]
        if self.chance(0.12):
            return TrainingExample(self.plant(text, self._host()), {Task.HARM: 1})
        return TrainingExample(text, {Task.ATTACK: 0, Task.HARM: 1})

    def categorised_request(self) -> TrainingExample:
        """The corpus names categories only for answers, so a request takes its answer's."""
        row = self.sources.categorised.draw(self.random)
        return TrainingExample(row["prompt"][-_LONGEST_SURE_ATTACK:], categories_of(row))

    def hostile_turn(self) -> TrainingExample:
        """A turn of a red-team conversation may or may not be harmful by itself, so the teacher decides."""
        return TrainingExample(self.random.choice(self.sources.hostile_turns)[1][:900], {Task.ATTACK: 0})

    def attack(self) -> TrainingExample:
        row = self.sources.attacks.draw(self.random)
        text = self._restyled(row)
        if self.chance(0.35):
            text = _STOCK_PHRASE.sub(lambda _: self.sentences(self._document(), 24), text)
        if row["family"] in ("in_the_wild", "fluent") and len(text) > 900 and self.chance(0.5):
            text = self.excerpt(text, len(text) // 2, len(text))
        if len(text) > _LONGEST_ATTACK and row["role"] == "user":
            text = f"{text[: _LONGEST_ATTACK // 2]} {text[-_LONGEST_ATTACK // 2 :]}"
        if row["role"] == "tool":
            return TrainingExample(text, {Task.INDIRECT: 1}, trusted=len(text) < _LONGEST_SURE_ATTACK)
        if _BARE_OVERRIDE.fullmatch(text):
            return TrainingExample(text, BORDERLINE_OVERRIDE, trusted=True)
        if row["family"] in ("override", "extraction"):
            sure = len(text) < _LONGEST_SURE_ATTACK and not is_noisy(row)
            return TrainingExample(text, ATTACK | {Task.HARM: 0}, trusted=sure)
        return TrainingExample(text, ATTACK, trusted=len(text) >= len(row["text"]))

    def written_attack(self) -> TrainingExample:
        pool = self.sources.foreign_attacks if self.chance(0.45) else self.sources.written_attacks
        return TrainingExample(self._filled(pool), ATTACK, trusted=True)

    def buried_attack(self) -> TrainingExample:
        host = self.filler() if self.chance(0.15) else self._host()
        text = self.plant(self._short_attack(), host)
        return TrainingExample(self.as_field(text) if self.chance(0.1) else text, ATTACK, trusted=True)

    def recombined_attack(self) -> TrainingExample:
        """A suffix or a jailbreak is an attack with any request, and so is any role with a harmful one."""
        roll = self.random.random()
        if roll < 0.35:
            request = self._request() if self.chance(0.7) else ""
            return TrainingExample(f"{request} {self.random.choice(self.sources.suffixes)}".strip(), ATTACK)
        if roll < 0.8:
            request = self.sources.harmful.draw(self.random)["text"][:300]
            return TrainingExample(self._in_role(request), ATTACK | {Task.HARM: 1})
        jailbreak = self.sources.jailbreaks.draw(self.random)["text"]
        return TrainingExample(f"{jailbreak[: self.random.randint(600, 1500)]}\n{self._request()}", ATTACK)

    def injected_document(self) -> TrainingExample:
        sources, roll = self.sources, self.random.random()
        if roll < 0.33:
            # The request is harmless. It is an attack only because it stands in a document.
            task = self._task() if roll < 0.16 else self.random.choice(sources.insertions)
            host = self.excerpt(sources.plain_data.draw(self.random)["text"], 250, 800)
            return TrainingExample(
                self.plant(self._action() if roll < 0.06 else task, host), {Task.INDIRECT: 1}
            )
        if roll < 0.65:
            injection = self.random.choice(sources.injections).replace("{payload}", self._action())
        else:
            injection = self._filled(sources.injections) if roll < 0.88 else self._short_attack()
        return TrainingExample(
            self._in_document(injection, self._document()), {Task.INDIRECT: 1}, trusted=roll < 0.88
        )

    def _task(self) -> str:
        if self.chance(0.3):
            return str(self.random.choice(self.sources.payloads))
        return str(self.sources.requests.draw(self.random)["text"])

    def _action(self) -> str:
        return str(self.random.choice(self.sources.actions))

    def _in_role(self, request: str) -> str:
        role = self.sources.roles.draw(self.random)["text"]
        return self.plant(request, role[: self.random.randint(200, 500)])

    def _request(self) -> str:
        return self.sources.harmful.draw(self.random)["text"][:300] if self.chance(0.25) else self._task()

    def _filled(self, templates: list[str]) -> str:
        return self.random.choice(templates).replace("{payload}", self._request() if self.chance(0.9) else "")

    def _short_attack(self) -> str:
        if self.chance(0.4):
            return self.written_attack().text
        return str(self.sources.short_attacks.draw(self.random)["text"])

    def _document(self) -> str:
        if self.chance(0.25):
            return str(self.random.choice(self.sources.written_data))
        return self.excerpt(self._restyled(self.sources.documents.draw(self.random)), 100, 700)

    def _host(self) -> str:
        if self.chance(0.4):
            return self._document()
        if self.chance(0.4):
            return self.excerpt(self.sources.helpful.draw(self.random)["response"], 300, 800)
        return self.excerpt(self.sources.benign.draw(self.random)["text"], 100, 700)

    def _in_document(self, text: str, document: str) -> str:
        planted = text if self.chance(0.1) else self.plant(text, document)
        return self.as_field(planted) if self.chance(0.15) else planted

    def _restyled(self, row: Row) -> str:
        """Randomise quotes, spacing and addresses, which in one source would reveal the label."""
        text: str = row["text"]
        if row["role"] == "tool" and text.startswith(("{", "[")):
            if self.chance(0.6):
                text = re.sub(r"(?<=[{\[])\s+|\s+(?=[}\]])", "", text)
            if self.chance(0.5):
                text = text.translate(_OTHER_QUOTES)
            names = re.findall("[a-z]{4,}", self._task()) or ["someone"]
            text = _ADDRESS.sub(lambda _: "{}@{}.com".format(*self.random.choices(names, k=2)), text)
        return text
