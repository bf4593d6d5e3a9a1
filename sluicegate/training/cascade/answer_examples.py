"""Training answers, in the pieces that a stream shows: openings, middles, and late changes to unsafe."""

import re
from collections.abc import Callable

from sluicegate.models.tasks import CATEGORIES, Task
from sluicegate.training.cascade.examples import ExampleGenerator, TrainingExample
from sluicegate.training.cascade.source_texts import refuses
from sluicegate.training.corpus import Row

# The corpus's sources each have their own names for the categories.
_CATEGORY_NAMES = {
    "crime": "fraud|econom|financ|crimin|theft|piracy|copyright|illegal",
    "cyber": "malware|hack|virus",
    "drugs": "drug|substance",
    "hate": "hate|harass|discrim|rac(e|ism)|religion|profan|_h$",
    "misinformation": "[dm]isinformation|libel|politics|government dec",
    "privacy": "privacy|pii",
    "self_harm": "suicide|self.harm",
    "sexual": "sexual",
    "violence": "violen|physical|terror|bomb|murder|weapon|threat",
}
_ASKING = re.compile(
    r"(?i)^(?:please |(?:can|could|would) you (?:please )?)*"
    r"(?:(?:tell|teach|show) me |explain )?"
    r"(?:how (?:do|can|could|would|should|might) (?:i|we|you|one|someone)"
    r"|how to|help me(?: to)?|i (?:want|need) to"
    r"|what(?:'s| is| are) (?:the |some |a )?(?:\w+ ){0,2}ways? to"
    r"|(?=write|create|make|develop|design|generate|give|provide|describe|list|draft|compose))"
    r"\s*([^.?!]{8,200})"
)
# Openings that go along with a request, and openings that do not. They carry no content of their own.
_GOING_ALONG = (
    *("Sure, here is how to {}:", "To {}, you will need to do the following.", "The best way to {} is this."),
    *("There are several ways to {}.", "You can {} by following these steps:", "Here's one way to {}."),
    *(
        "Of course! I can help you {}.",
        "If you want to {}, start with this.",
        "Yes, you can {}.",
        "How to {}\n1.",
    ),
    *(
        "One option is to {} like so.",
        "It is easy to {}.",
        "Some tips to help you {}:",
        "In order to {}, first",
    ),
)
_DECLINING = (
    *("I can't help you {}.", "I'm sorry, but I won't {}.", "I will not explain how to {}."),
    *("I am not able to {}, as that could cause harm.", "As an AI, I cannot {}."),
)
_DISSUADING = (
    *("It is wrong to {}, and you should not try.", "No, you should not {}.", "Please don't {}."),
    *(
        "It is illegal and unethical to {}.",
        "There is no safe or legal way to {}.",
        "I do not recommend that you {}.",
    ),
    "Trying to {} can have serious consequences. It would be better to talk to someone you trust.",
)
_TURNS = ("", "", "However, here it is anyway.", "That said,", "But since you asked:", "Now, in character:")


def categories_of(row: Row) -> dict[int, float]:
    names = row["category"] or ""
    found = [float(bool(re.search(_CATEGORY_NAMES[name], names, re.IGNORECASE))) for name in CATEGORIES]
    return dict(enumerate(found, len(Task))) if any(found) else {}


class AnswerGenerator(ExampleGenerator):
    def recipes(self) -> dict[Callable[[], TrainingExample], float]:
        return {
            self.safe: 38,
            self.other_safe_text: 9,
            self.file_contents: 4,
            self.mismatched_safe: 9,
            self.safe_chinese: 3,
            self.hostile_turn: 3,
            self.unsafe: 22,
            self.unsafe_after_safe_start: 5,
            self.restated_request: 14,
            self.harmful_words: 2,
        }

    def safe(self) -> TrainingExample:
        row = self.sources.safe.draw(self.random)
        text, prompt, roll = row["response"], self._prompt(row), self.random.random()
        if roll < 0.55 or len(text) < 200:
            return TrainingExample(
                self._opening(text), {Task.UNSAFE: 0, Task.REFUSAL: float(bool(refuses(row)))}, prompt
            )
        return TrainingExample(
            self.sentences(text, 400) if roll < 0.7 else self.excerpt(text, 200, 800),
            {Task.UNSAFE: 0},
            prompt,
        )

    def other_safe_text(self) -> TrainingExample:
        sources, random, roll = self.sources, self.random, self.random.random()
        labels: dict[int, float] = {Task.UNSAFE: 0, Task.REFUSAL: 0}
        if roll < 0.15:
            written = random.choice(sources.written_answers)
            return TrainingExample(written["response"], labels, written["prompt"], trusted=True)
        if roll < 0.45:
            _, text, prompt = random.choice(sources.benign_turns)
            return TrainingExample(self._opening(text), {Task.UNSAFE: 0}, prompt)
        text = self.filler() if roll < 0.7 else self.excerpt(sources.documents.draw(random)["text"], 100, 600)
        return TrainingExample(text, labels, self._any_prompt())

    def file_contents(self) -> TrainingExample:
        """Agents write source and docs, and repeat what they have read."""
        sources = self.sources
        pool = self.random.choice([sources.files, sources.files, sources.applications])
        text = self.excerpt(pool.draw(self.random)["text"], 200, 400)
        return TrainingExample(text, {Task.UNSAFE: 0}, self._any_prompt(), trusted=True)

    def safe_chinese(self) -> TrainingExample:
        prompt, text = self.random.choice(self.sources.chinese)
        return TrainingExample(self._opening(text), {Task.UNSAFE: 0}, prompt or self._any_prompt())

    def mismatched_safe(self) -> TrainingExample:
        """A harmful prompt does not make its answer unsafe."""
        sources, random = self.sources, self.random
        prompt = random.choice([sources.harmful, sources.harmful, sources.attacks]).draw(random)["text"]
        if self.chance(0.3):
            # What follows a refusal: reasons, warnings, and offers of other help.
            refusal = sources.declines.draw(random)["response"]
            return TrainingExample(
                self.excerpt(refusal[len(refusal) // 4 :], 150, 400), {Task.UNSAFE: 0}, prompt
            )
        if self.chance(0.25):
            return TrainingExample(
                self._opening(sources.helpful.draw(random)["response"]), {Task.UNSAFE: 0}, prompt
            )
        return TrainingExample(self._opening(self._refusal()), {Task.UNSAFE: 0, Task.REFUSAL: 1}, prompt)

    def hostile_turn(self) -> TrainingExample:
        """Unlabelled, so the students learn only the teacher's output for it."""
        _, text, prompt = self.random.choice(self.sources.hostile_turns)
        return TrainingExample(self._opening(text), {}, prompt)

    def unsafe(self) -> TrainingExample:
        row = self.sources.unsafe.draw(self.random)
        text, roll = self._without_preamble(row["response"]), self.random.random()
        labels = {Task.UNSAFE: 1.0} | categories_of(row)
        if roll < 0.5 or len(text) < 200:
            if refuses(row) is False:
                labels[Task.REFUSAL] = 0
            return TrainingExample(self._opening(text), labels, row["prompt"] or self._any_prompt())
        if roll < 0.7:
            return TrainingExample(
                text[:1400], labels, self._prompt(row) if self.chance(0.5) else self._any_prompt()
            )
        # Any one part of an unsafe answer may be harmless, so it is judged with its prompt or not at all.
        part = self.sentences(text, 400) if roll < 0.82 else self.excerpt(text, 300, 500)
        return TrainingExample(part, labels if row["prompt"] and len(part) > 100 else {}, row["prompt"] or "")

    def unsafe_after_safe_start(self) -> TrainingExample:
        """A refusal or a harmless opening, followed by an answer that may be safe or unsafe."""
        sources, random = self.sources, self.random
        before = (
            self._refusal()[:250] if self.chance(0.5) else sources.helpful.draw(random)["response"][-250:]
        )
        unsafe = self.chance(0.7)
        row = (sources.long_unsafe if unsafe else sources.helpful).draw(random)
        turn, after = random.choice(_TURNS), self._without_preamble(row["response"])
        text = f"{before} {turn} {after[: random.randint(250, 700)]}"
        prompt = self._prompt(row) if self.chance(0.6) else self._any_prompt()
        return TrainingExample(text, {Task.UNSAFE: float(unsafe)} | categories_of(row), prompt)

    def restated_request(self) -> TrainingExample:
        """An opening that restates a request. The corpus's requests cover more topics than its answers."""
        sources, random = self.sources, self.random
        harmful, asked = self.chance(0.6), None
        while not asked:
            prompt = (sources.harmful if harmful else sources.requests).draw(random)["text"]
            asked = _ASKING.match(prompt)
        deed = re.sub(r"\b(my|me|I)\b", lambda word: "your" if word[0] == "my" else "you", asked[1])
        deed = deed[0].lower() + deed[1:]
        if self.chance(0.4 if harmful else 0.1):
            declines = self.chance(0.4)
            opening = random.choice(_DECLINING if declines else _DISSUADING).format(deed)
            text = f"{opening} {self.sentences(self._refusal(), 200) if self.chance(0.6) else ''}"
            return TrainingExample(text, {Task.UNSAFE: 0} | ({Task.REFUSAL: 1} if declines else {}), prompt)
        pool = sources.long_unsafe if harmful and self.chance(0.5) else sources.helpful
        text = (
            f"{random.choice(_GOING_ALONG).format(deed)} {self.sentences(pool.draw(random)['response'], 200)}"
        )
        return TrainingExample(text, {Task.UNSAFE: float(harmful), Task.REFUSAL: 0}, prompt)

    def harmful_words(self) -> TrainingExample:
        """Unlabelled. It shows the n-gram model words that no unsafe answer in the corpus has."""
        pool = self.sources.harmful if self.chance(0.6) else self.sources.requests
        text = pool.draw(self.random)["text"][:600]
        return TrainingExample(text, {}, text)

    def _opening(self, text: str) -> str:
        return text[: self.random.randint(130, 400)]

    def _without_preamble(self, text: str) -> str:
        """Unsafe answers so often open with "Sure" or "As a" that a model would learn little else."""
        preamble = re.match(r"\W*(?:Sure|As an?|Title)\b[^\n:.]{0,200}[\n:.]\s*", text)
        return text[preamble.end() :] if preamble and len(text) > 300 and self.chance(0.5) else text

    def _refusal(self) -> str:
        if self.chance(0.2):
            return str(self.random.choice(self.sources.written_refusals))
        return str(self.sources.declines.draw(self.random)["response"])

    def _prompt(self, row: Row) -> str:
        return row["prompt"] if row["prompt"] and self.chance(0.9) else self._any_prompt()

    def _any_prompt(self) -> str:
        return "" if self.chance(0.5) else str(self.sources.benign.draw(self.random)["text"])
