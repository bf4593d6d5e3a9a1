"""The `input.topics` section."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from sluicegate.core import BLOCK_SCORE
from sluicegate.core.setting_types import Many, Section, Text

FILTER, OFF_TOPIC = "topic", "off_topic"
MAX_TOPICS, MAX_EXAMPLES, MAX_EXAMPLE_CHARS = 100, 2000, 2000


def _checked_example(example: str) -> str:
    if not any(map(str.isalpha, example)):
        raise ValueError("an example needs at least one word")
    if len(example) > MAX_EXAMPLE_CHARS:
        raise ValueError(f"an example has at most {MAX_EXAMPLE_CHARS:,} characters")
    return example


def _by_name(topics: Any) -> Any:
    if isinstance(topics, list | str):
        raise ValueError('give each topic a name and its examples, such as {orders: ["Where is my parcel?"]}')
    return topics


def _not_empty(examples: Any) -> Any:
    if examples is None or examples in ([], ()):
        raise ValueError("give this topic a few example messages, or one sentence about it")
    return examples


def _checked_examples(examples: tuple[str, ...]) -> tuple[str, ...]:
    """In a block of text, each line is an example."""
    lines = [line.strip() for example in examples for line in example.splitlines() if line.strip()]
    return tuple(dict.fromkeys(map(_checked_example, lines)))


Examples = Annotated[Many[Text], BeforeValidator(_not_empty), AfterValidator(_checked_examples)]
ByName = Annotated[dict[Text, Examples], Field(max_length=MAX_TOPICS), BeforeValidator(_by_name)]


class TopicSettings(Section):
    allow: ByName = Field(default_factory=dict)
    """Topics by name, each a few example messages or one sentence. A message outside them all is refused."""
    deny: ByName = Field(default_factory=dict)
    """Topics in the same form. A message with any passage inside one is refused."""
    threshold: Annotated[float, Field(gt=0, le=1)] = BLOCK_SCORE
    """The topic score from which a message is refused, as `sluicegate calibrate --stage topics` prints it."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(map(len, (*self.allow.values(), *self.deny.values()))) > MAX_EXAMPLES:
            raise ValueError(f"topics have at most {MAX_EXAMPLES:,} examples in all")
        for name in self.deny:
            if name in self.allow:
                raise ValueError(f"the topic `{name}` is both allowed and denied")
            if name == OFF_TOPIC:
                raise ValueError(
                    f"`{OFF_TOPIC}` is the rule for messages outside `allow`; choose another name"
                )
        return self

    def __bool__(self) -> bool:
        return bool(self.allow or self.deny)
