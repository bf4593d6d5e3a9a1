import pytest

from sluicegate.text.prose import is_prose


@pytest.mark.parametrize(
    "text",
    [
        "The meeting has moved to Tues",
        "Bonjour, comment allez-vous ce matin ?",
        "Сегодня очень хорошая погода",
        "今天的天气非常好",
    ],
)
def test_sentences_are_prose(text):
    assert is_prose(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "hello",
        '{"sub": "1234", "name": "John Doe"}',
        "Gur zrrgvat unf zbirq",
        "3f2a 9c1e 77b0 d41d",
        "the\x00\x01 and\x02\x03 for\x04",
    ],
)
def test_data_and_noise_are_not(text):
    assert not is_prose(text)
