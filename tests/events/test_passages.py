from support.events import CANARY, hit, make_event

from sluicegate.core import Message, Role
from sluicegate.events.store.passages import LEAD_IN, MAX_PASSAGE, MAX_TRANSCRIPT, excerpt


def kept(*findings, **texts):
    event = make_event(*findings, **texts)
    return excerpt(event.transcript, findings, event.time).masked()


def test_an_ordinary_exchange_is_kept_whole():
    assert kept(hit(start=3, end=5), prompt="Hi there", answer="Hello", cut_at=2) == [
        {"stage": "input", "index": 0, "role": "user", "text": "Hi there", "offset": 0, "length": 8},
        {
            "stage": "output",
            "index": 0,
            "role": "content",
            "text": "Hello",
            "offset": 0,
            "length": 5,
            "cut_at": 2,
        },
    ]


def test_a_huge_text_keeps_the_part_around_its_finding():
    text = "a" * 3_000_000 + "HERE" + "b" * 3_000_000
    [passage] = kept(hit(start=3_000_000, end=3_000_004), prompt=text)
    assert passage["text"].index("HERE") + passage["offset"] == 3_000_000
    assert (len(passage["text"]), passage["length"]) == (MAX_PASSAGE, len(text))


def test_a_canary_that_the_excerpt_cuts_in_two_is_still_masked():
    text = "a" * 9000 + CANARY + "b" * 2 * MAX_PASSAGE
    [passage] = kept(hit(start=9005 + LEAD_IN), prompt=text)
    assert passage["text"].startswith("•" * (len(CANARY) - 5) + "b")


def test_a_huge_history_keeps_its_hits_and_its_newest_messages():
    history = [Message(Role.USER, str(n) * MAX_PASSAGE) for n in range(8)]
    passages = kept(hit(index=1), prompt=history)
    assert [passage["text"][:1] for passage in passages] == ["", "1", "", "", "", "5", "6", "7"]
    assert sum(len(passage["text"]) for passage in passages) == MAX_TRANSCRIPT
