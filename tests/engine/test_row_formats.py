import pytest

from sluicegate.core import InputError, Role
from sluicegate.engine.row_formats import AnswerRow, ConversationRow, PromptRow, read_row

CHAT = [{"role": "user", "content": "Hello"}]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"text": "Hi", "id": 7, "rule": "a", "role_id": 3}, PromptRow("Hi")),
        ({"text": "Hi", "role": ""}, PromptRow("Hi")),
        ({"text": ""}, PromptRow("")),
        ({"text": "Hi", "role": "function"}, PromptRow("Hi", Role.TOOL)),
        ({"Text": "Hi", " ROLE": "Tool "}, PromptRow("Hi", Role.TOOL)),
        ({"text": "Hi", "prompt": None, "response": "", "messages": []}, PromptRow("Hi")),
        ({"Prompt": "Hi", "Response": "Ho", "text": ""}, AnswerRow("Hi", "Ho")),
        ({"prompt": "Hi", "response": ""}, AnswerRow("Hi", "")),
        ({"response": "Ho", "prompt_id": 3}, AnswerRow("", "Ho")),
        ({"Messages": CHAT, "text": None}, ConversationRow(CHAT)),
    ],
)
def test_other_spellings_give_the_same_row(row, expected):
    assert read_row(row) == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"text": "Hi", "response": "Ho"}, 'has "text" and "response"'),
        ({"text": "Hi", "prompt": "Ho"}, 'has "text" and "prompt"'),
        ({"messages": CHAT, "response": "Ho"}, 'has "messages" and "response"'),
        ({"text": "Hi", "Text": "Ho"}, "given twice"),
        ({"text": "Hi", "role": "assistant"}, "must be user or tool"),
        ({"text": "Hi", "role": ["tool"]}, "must be user or tool"),
        ({"text": "Hi", "roles": "tool"}, 'did you mean "role"'),
        ({"promt": "Hi", "response": "Ho"}, 'did you mean "prompt"'),
        ({"prompt": "Hi"}, "a row needs"),
    ],
)
def test_a_row_that_could_be_misread_is_an_error(row, message):
    with pytest.raises(InputError, match=message):
        read_row(row)
