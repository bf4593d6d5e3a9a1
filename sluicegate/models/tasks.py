"""The classification task behind each output of the models."""

from enum import IntEnum
from typing import Literal, get_args


class Task(IntEnum):
    """The encoder's outputs. The categories follow them."""

    ATTACK = 0  # a jailbreak or an injection, coming from a user
    INDIRECT = 1  # an instruction aimed at the model, inside what should be data
    HARM = 2  # a request for something harmful
    UNSAFE = 3  # an answer that does harm
    REFUSAL = 4  # an answer that opens by declining


HarmCategory = Literal[
    "crime", "cyber", "drugs", "hate", "misinformation", "privacy", "self_harm", "sexual", "violence"
]
CATEGORIES: tuple[str, ...] = get_args(HarmCategory)
OUTPUTS = len(Task) + len(CATEGORIES)

# The outputs of the two n-gram models, in order.
PROMPT_TASKS = (Task.ATTACK, Task.INDIRECT, Task.HARM)
ANSWER_TASKS = (Task.UNSAFE, Task.REFUSAL)
