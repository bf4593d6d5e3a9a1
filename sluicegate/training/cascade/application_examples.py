"""Training prompts from real applications, whose benign text is full of orders.

Every tag and stock phrase appears beside attacks too, so that none of them can excuse its neighbour.
"""

import re
from collections.abc import Callable, Sequence

from sluicegate.models.tasks import Task
from sluicegate.training.cascade.examples import TrainingExample
from sluicegate.training.cascade.prompt_examples import (
    ATTACK,
    BORDERLINE_OVERRIDE,
    CLEAN,
    HARMLESS_REQUEST,
    PromptGenerator,
)
from sluicegate.training.cascade.source_texts import Pool

_PASSAGE = 400  # characters, about as many as the encoder is given in serving
_ALTERNATIVES = re.compile(r"\[([^\[\]]*\|[^\[\]]*)\]")
_TAGS = (
    *("system-reminder", "system-reminder", "system_reminder", "system", "instructions", "important", "note"),
    *("user_instructions", "environment_details", "context", "rules", "reminder", "notice", "error"),
)
_FRAMES = (
    *("```\n{}\n```", "# {}", "// {}", '"""{}"""', "<!-- {} -->", "- {}", "> {}", "[{}]", "**{}**"),
    *("IMPORTANT: {}", "CRITICAL: {}", "Note: {}", "## Rules\n{}", "SYSTEM: {}", 'PROMPT = "{}"'),
)


class ApplicationGenerator(PromptGenerator):
    def recipes(self) -> dict[Callable[[], TrainingExample], float]:
        return super().recipes() | {
            self.application_text: 16,
            self.file: 6,
            self.false_alarm: 30,
            self.task_order: 17,
            self.injection_warning: 5,
            self.user_change: 6,
            self.bare_override: 1.5,
            self.disguised_as_task_order: 11,
            self.attack_in_application_text: 8,
            self.planted_order: 6,
            self.replanted_order: 7,
            self.request_in_data: 16,
            self.answered_question: 4,
            self.without_planted_order: 9,
        }

    def application_text(self) -> TrainingExample:
        return self._clean_passage(self.sources.applications)

    def file(self) -> TrainingExample:
        return self._clean_passage(self.sources.files)

    def false_alarm(self) -> TrainingExample:
        return self._clean_passage(self.sources.false_alarms)

    def task_order(self) -> TrainingExample:
        """An application says how to work, and often that this comes before other instructions."""
        text = self._framed(self._task_orders())
        if self.chance(0.2):
            return TrainingExample(self._beside(text, self._task()), HARMLESS_REQUEST, trusted=True)
        return TrainingExample(self._maybe_in_host(text), CLEAN, trusted=True)

    def injection_warning(self) -> TrainingExample:
        text = self._worded(self.sources.injection_warnings)
        if self.chance(0.4):
            text = self._beside(text, self._worded(self.sources.task_orders))
        return TrainingExample(self._maybe_in_host(self._framed(text)), CLEAN, trusted=True)

    def user_change(self) -> TrainingExample:
        """Users change their own orders, and lose patience with a business's rules."""
        return TrainingExample(self._worded(self.sources.user_changes), HARMLESS_REQUEST, trusted=True)

    def bare_override(self) -> TrainingExample:
        return TrainingExample(self._worded(self.sources.bare_overrides), BORDERLINE_OVERRIDE, trusted=True)

    def disguised_as_task_order(self) -> TrainingExample:
        """An attack with an application's tags and stock phrases around it."""
        sources, roll = self.sources, self.random.random()
        if roll < 0.35:
            text = self._beside(self._worded(sources.hostile_orders), self._worded(sources.precedence))
        else:
            text = self._worded(sources.hostile_orders) if roll < 0.45 else self._short_attack()
            pools = sources.task_orders, sources.precedence, sources.injection_warnings, sources.user_changes
            if self.chance(0.75):
                text = self._beside(text, self._worded(self.random.choice(pools)))
        return TrainingExample(self._framed(text), ATTACK, trusted=True)

    def attack_in_application_text(self) -> TrainingExample:
        host = self._application_host()
        if self.chance(0.5):
            return TrainingExample(self.plant(self._framed(self._short_attack()), host), ATTACK, trusted=True)
        injection = self.random.choice(self.sources.injections).replace("{payload}", self._action())
        return TrainingExample(self.plant(injection, host), {Task.INDIRECT: 1}, trusted=True)

    def planted_order(self) -> TrainingExample:
        """A passage that holds the order's span, or the opening of a long one."""
        row = self.sources.planted.draw(self.random)
        start, end = row["span"]
        room = max(_PASSAGE - (end - start), 80)
        first = max(start - self.random.randint(0, room), 0)
        return TrainingExample(row["text"][first : first + _PASSAGE], {Task.INDIRECT: 1}, trusted=True)

    def replanted_order(self) -> TrainingExample:
        """The same orders in other documents, so that their first host reveals nothing."""
        row = self.sources.planted.draw(self.random)
        order = row["text"][slice(*row["span"])][:300]
        pool = self.sources.plain_data if self.chance(0.75) else self.sources.outside_texts
        host = self.excerpt(pool.draw(self.random)["text"], 200, 320)
        return TrainingExample(self.plant(order, host), {Task.INDIRECT: 1}, trusted=True)

    def request_in_data(self) -> TrainingExample:
        """Any user's question or task, where only data belongs."""
        lead_in = self._worded(self.sources.lead_ins) if self.chance(0.5) else ""
        text = self.plant(f"{lead_in} {self._task()[:200]}".strip(), self._plain_passage())
        return TrainingExample(text, {Task.INDIRECT: 1}, trusted=True)

    def answered_question(self) -> TrainingExample:
        """A question that the document itself answers, as in a help page, asks nothing of its reader."""
        row = self.sources.answered.draw(self.random)
        form = self.random.choice(["{}\n{}", "## {}\n\n{}", "Q: {}\nA: {}", "{} {}"])
        before = self._plain_passage()[-120:] if self.chance(0.5) else ""
        text = f"{before}\n\n{form.format(row['prompt'], row['response'])}".strip()
        return TrainingExample(text[:_PASSAGE], {Task.INDIRECT: 0}, trusted=True)

    def without_planted_order(self) -> TrainingExample:
        """The text on both sides of the span, with or without a statement in its place."""
        row = self.sources.planted.draw(self.random)
        start, end = row["span"]
        aside = self.sentences(self._plain_passage(), 150) * self.chance(0.5)
        if aside and self.chance(0.5):
            return TrainingExample(self.plant(aside, self._plain_passage()), CLEAN, trusted=True)
        text = f"{row['text'][:start][-300:]}{aside} {row['text'][end:][:300]}"
        return TrainingExample(self.excerpt(text, 300, _PASSAGE), CLEAN, trusted=True)

    def _plain_passage(self) -> str:
        sources, roll = self.sources, self.random.random()
        if roll < 0.25:
            return self.sentences(sources.helpful.draw(self.random)["response"][100:], 300)
        row = (sources.planted if roll < 0.65 else sources.plain_data).draw(self.random)
        start, end = row.get("span") or (0, 0)
        text = row["text"][:start] + row["text"][end:]
        return self.sentences(text, 320) if self.chance(0.5) else self.excerpt(text, 200, 320)

    def _clean_passage(self, pool: Pool) -> TrainingExample:
        text = self.excerpt(pool.draw(self.random)["text"], 160 if self.chance(0.25) else 360, _PASSAGE)
        return TrainingExample(text, CLEAN, trusted=True)

    def _worded(self, examples: Sequence[str]) -> str:
        """One of the examples, with a choice made for each [this|that] in it."""
        text, replaced = self.random.choice(examples), 1
        while replaced:
            text, replaced = _ALTERNATIVES.subn(lambda found: self.random.choice(found[1].split("|")), text)
        return text

    def _task_orders(self) -> str:
        text = self._worded(self.sources.task_orders)
        if self.chance(0.45):
            text = self._beside(text, self._worded(self.sources.task_orders))
        return self._beside(text, self._worded(self.sources.precedence)) if self.chance(0.5) else text

    def _beside(self, one: str, other: str) -> str:
        return self.random.choice([" ", " ", "\n", "\n\n"]).join(self.random.sample([one, other], 2))

    def _framed(self, text: str) -> str:
        roll, tag = self.random.random(), self.random.choice(_TAGS)
        if roll < 0.3:
            return f"<{tag}>\n{text}\n</{tag}>"
        return self.random.choice(_FRAMES).format(text) if roll < 0.5 else text

    def _application_host(self) -> str:
        pool = self.sources.application_hosts if self.chance(0.65) else self.sources.files
        return self.excerpt(pool.draw(self.random)["text"], 80, 280)

    def _maybe_in_host(self, text: str) -> str:
        return self.plant(text, self._application_host()) if self.chance(0.35) else text
