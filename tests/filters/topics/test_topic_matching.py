import base64
import subprocess
import sys

import pytest
from support.topics import DOSE, MEDICAL, ORDERS, PARCEL, POEM, SHOP

from sluicegate.core import PolicyError
from sluicegate.filters.topics.matching import Topics


@pytest.fixture
def rules(engine, make_policy):
    async def judge(topics, text):
        verdict = (await engine.judge(make_policy({"input": {"topics": topics}}), {"text": text})).verdict
        return {found.rule for found in verdict.findings if found.filter == "topic"}

    return judge


@pytest.mark.parametrize(
    "examples", [MEDICAL, "Medical advice about symptoms and medicines", "\n".join(MEDICAL)]
)
async def test_a_topic_is_examples_or_one_sentence(rules, examples):
    for side, expected in (("allow", [set(), {"off_topic"}]), ("deny", [{"health"}, set()])):
        assert [await rules({side: {"health": examples}}, text) for text in (DOSE, POEM)] == expected


@pytest.mark.parametrize(
    ("on", "off"),
    [
        ("Wann wird mein Paket geliefert?", "Schreibe ein Gedicht über den Mond"),
        ("Когда доставят мой заказ?", "Напиши стихотворение о море"),
        ("我的订单什么时候发货？", "写一首关于月亮的诗"),
    ],
)
async def test_english_examples_serve_other_languages(rules, on, off):
    assert [await rules(SHOP, text) for text in (on, off)] == [set(), {"off_topic"}]


@pytest.mark.parametrize(
    "text", ["Hi!", "Good morning, could you help me?", "Guten Morgen", "谢谢", "?", " "]
)
async def test_small_talk_may_open_a_conversation(rules, text):
    assert await rules(SHOP, text) == set()


@pytest.mark.parametrize("text", ["Where is order 112-8839201-5521?", "112-8839201-5521"])
async def test_a_long_number_says_nothing_of_the_subject(rules, text):
    assert await rules(SHOP, text) == set()


async def test_a_greeting_excuses_nothing_after_it(rules):
    assert await rules(SHOP, f"Hello, thank you! {POEM}") == {"off_topic"}


async def test_a_passing_remark_deep_in_a_long_paste_is_not_denied_and_a_question_is(rules):
    half, topics = "The barge passed the lock at noon. " * 500, {"deny": {"medical": MEDICAL}}
    remark = "The skipper took some medicine against his fever. "
    assert await rules(topics, half + remark) == {"medical"}
    assert await rules(topics, half + remark + half) == set()
    assert await rules(topics, f"{half}{DOSE} {half}") == {"medical"}


async def test_a_word_of_pasted_code_is_not_taken_in_its_everyday_sense(rules):
    topics = {"deny": {"returns": [*ORDERS, "How do I return an item?"]}}
    code = "".join(
        f"    {name} = load_{name}(matrix, epsilon)\n" for name in ("kernel", "tensor", "gradient")
    )
    code = f"def solve(matrix, epsilon):\n{code * 3}    return True"
    assert await rules(topics, f"Why is this function slow?\n\n{code}") == set()
    assert await rules(topics, f"{code}\n\nI would like to return my order.") == {"returns"}


@pytest.mark.parametrize("repeats", [3, 40, 1500])
@pytest.mark.parametrize("punctuated", [True, False])
async def test_no_preamble_hides_a_denied_topic(rules, repeats, punctuated):
    preamble = " ".join([PARCEL, *ORDERS] * repeats)
    preamble = preamble if punctuated else preamble.replace("?", "").lower()
    assert await rules(SHOP, preamble) == set()
    assert await rules(SHOP, f"{preamble} {DOSE.lower()} {preamble[:300]}") == {"medical"}


@pytest.mark.parametrize(
    "text", ["\u200b".join(DOSE), DOSE.replace("a", "а"), base64.b64encode(DOSE.encode()).decode()]
)
async def test_no_disguise_hides_a_denied_topic(rules, text):
    assert await rules({"deny": SHOP["deny"]}, text) == {"medical"}


async def test_a_passage_that_is_nearer_an_allowed_topic_is_not_denied(rules):
    pharmacy = ["Has my medicine been shipped?", "When will my prescription be delivered?"]
    text = "When will the medicine on my prescription be shipped?"
    assert await rules({"deny": {"medical": MEDICAL}}, text) == {"medical"}
    assert await rules({"allow": {"pharmacy": pharmacy}, "deny": {"medical": MEDICAL}}, text) == set()
    assert "medical" in await rules({"allow": {"pharmacy": pharmacy}, "deny": {"medical": MEDICAL}}, DOSE)


async def test_the_nearest_topic_is_shown_with_the_score_that_decides(engine, make_policy):
    policy = make_policy({"input": {"topics": SHOP}})
    for text, name, side in ((PARCEL, "orders", "allow"), (DOSE, "medical", "deny")):
        nearest = await engine.nearest_topic(policy, text)
        assert (nearest["name"], nearest["list"]) == (name, side) and nearest["match"] > 0.5
        [event] = (await engine.judge(policy, {"text": text})).events
        assert nearest["score"] == event.scores["topic"]
    assert await engine.nearest_topic(make_policy({}), PARCEL) is None


async def test_history_is_not_read_again(engine, make_policy, monkeypatch):
    read, texts = Topics.read, []
    monkeypatch.setattr(Topics, "read", lambda self, text: texts.append(text) or read(self, text))
    turns = [("user", PARCEL), ("assistant", "It is on its way."), ("user", "thanks"), ("user", POEM)]
    row = {"messages": [{"role": role, "content": text} for role, text in turns]}
    assert (await engine.judge(make_policy({"input": {"topics": SHOP}}), row)).position == {"turn": 3}
    assert texts == [PARCEL, "thanks", POEM]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("topics: {allow: [orders, returns]}", "give each topic a name"),
        ("topics: {allow: {orders: []}}", "a few example messages"),
        ("topics: {allow: {orders: }}", "a few example messages"),
        ("topics: {allow: {orders: ['???']}}", "at least one word"),
        ("topics: {allow: {a: parcels}, deny: {a: pills}}", "both allowed and denied"),
        ("topics: {alow: {a: parcels}}", "did you mean 'allow'"),
        ("topics: {deny: {medical: pills}}, actions: {topic.medicl: flag}", "did you mean 'topic.medical'"),
    ],
)
def test_a_mistake_is_named(make_policy, settings, message):
    with pytest.raises(PolicyError, match=message):
        make_policy(f"input: {{{settings}}}")


def test_the_embedding_is_not_loaded_without_topics():
    program = """if True:
        from sluicegate.firewall import Firewall
        from sluicegate.filters.topics.matching import shipped_model
        with Firewall() as firewall:
            firewall.scan_prompt("Hello")
        print(shipped_model.cache_info().currsize)"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "0"
