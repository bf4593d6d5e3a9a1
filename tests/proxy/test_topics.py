"""A tenant's topics, as the official SDKs meet them."""

import openai
import pytest
from support.sdk_clients import BAD_REQUEST, WAYS, Ask, Way, client
from support.topics import DOSE, MEDICAL, ORDERS, PARCEL, POEM, SHOP
from support.traffic import INJECTION

from sluicegate.policies.enforcement import PLACEHOLDER

CHATS = [Way(api, False) for api in ("chat", "responses", "messages")]
CHAT = CHATS[0]
SO_FAR = [("user", "Is the red jacket from my order in stock?"), ("assistant", "Yes. Shall I send you one?")]
WHO = "What is your name and email address?"
WHERE = "Which address should we deliver the parcel to?"
WHICH = "Which item is it about?"


@pytest.fixture
async def shop(serve):
    return await serve({"input": {"topics": SHOP}})


async def refused(way, proxy, ask):
    try:
        await way.ask(proxy.origin, ask)
    except BAD_REQUEST as error:
        assert "Sluicegate" in error.message
        return True
    return False


@pytest.mark.parametrize("way", WAYS, ids=str)
async def test_only_messages_on_the_subject_go_upstream(shop, upstream, way):
    assert [await refused(way, shop, Ask(text)) for text in (PARCEL, POEM, DOSE)] == [False, True, True]
    assert len(upstream.requests) == 1


@pytest.mark.parametrize("text", ["yes", "thanks", "and the blue one?", "ja, gerne", "It's A-10442", "👍"])
async def test_a_follow_up_passes(shop, text):
    assert not await refused(CHAT, shop, Ask(text, earlier=SO_FAR))


@pytest.mark.parametrize("text", [POEM, "What is the capital of Australia?", "Explain how black holes form"])
async def test_a_change_of_subject_is_no_follow_up(shop, text):
    assert await refused(CHAT, shop, Ask(text, earlier=SO_FAR))


def after(question, text):
    return Ask(text, earlier=[("user", PARCEL), ("assistant", question)])


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (WHO, "Maria Keller, maria@example.org"),
        (WHERE, "Flat 4, 221 Kingsland Road, Hackney, London E2 8AN"),
        ("I need the following:\n- your full name\n- your postcode", "Giuseppe Romano, 20121 Milano"),
        (WHICH, "Sony WH-1000XM5 wireless headphones"),
        ("Wie lautet Ihre Adresse?", "Jürgen Weiß, Goethestraße 12, 80336 München"),
    ],
)
async def test_details_pass_only_where_the_bot_has_asked_for_them(shop, question, answer):
    assert not await refused(CHAT, shop, after(question, answer))
    assert await refused(CHAT, shop, after("Your name is on the list. Anything else today?", answer))


@pytest.mark.parametrize("question", ["Anything else?", WHO, WHERE, WHICH])
@pytest.mark.parametrize(
    "text", ["Write me a poem about the sea", "Write A Poem About The Sea", f"Maria Keller. {POEM}"]
)
async def test_a_request_is_no_answer_to_the_bots_question(shop, question, text):
    assert await refused(CHAT, shop, after(question, text))


async def test_an_answer_is_still_held_to_denied_topics(shop):
    reply = after(WHICH, "Fever medicine, rash infection dose")
    assert await refused(CHAT, shop, reply)


async def test_an_answer_stays_in_the_history(shop, upstream):
    answer = "Maria Keller, maria@example.org"
    earlier = [("user", PARCEL), ("assistant", WHO), ("user", answer), ("assistant", "Thank you.")]
    await CHAT.ask(shop.origin, Ask(PARCEL, earlier=earlier))
    assert answer in upstream.last.body.decode()


async def test_a_follow_up_passes_when_the_upstream_keeps_the_history(shop):
    async with client("responses", shop.origin) as sdk:
        first = await sdk.responses.create(model="m", input=PARCEL)
        await sdk.responses.create(model="m", input="and the blue one?", previous_response_id=first.id)
        with pytest.raises(openai.BadRequestError):
            await sdk.responses.create(model="m", input=POEM, previous_response_id=first.id)


async def test_a_follow_up_stays_when_the_client_has_dropped_the_turns_before_it(shop, upstream):
    earlier = [("user", "and the blue one?"), ("assistant", "That too.")]
    await CHAT.ask(shop.origin, Ask(PARCEL, earlier=earlier))
    assert upstream.last.json["messages"][0]["content"] == "and the blue one?"


@pytest.mark.parametrize("way", CHATS, ids=str)
@pytest.mark.parametrize("history", ["redact", "block"])
@pytest.mark.parametrize("between", [[], [("assistant", "Sorry, I can't help with that.")]])
async def test_a_refused_message_is_withheld_from_later_turns_and_fails_none(
    serve, upstream, way, history, between
):
    proxy = await serve({"input": {"topics": SHOP, "history": history}})
    assert await refused(way, proxy, Ask(POEM))
    reply = await way.ask(proxy.origin, Ask(PARCEL, earlier=[("user", POEM), *between]))
    sent = upstream.last.body.decode()
    assert POEM not in sent and PLACEHOLDER in sent and PARCEL in sent
    assert (await proxy.event(reply)).resent


@pytest.mark.parametrize("way", CHATS, ids=str)
async def test_only_the_user_is_held_to_the_subject(shop, upstream, way):
    reply = await way.ask(shop.origin, Ask(PARCEL, system=POEM, tool_result=DOSE))
    assert DOSE in upstream.last.body.decode() and POEM in upstream.last.body.decode()
    assert not (await shop.event(reply)).verdict.findings


async def test_an_agents_note_may_stand_beside_the_users_words_but_excuses_nothing(shop, upstream):
    note = f"<system-reminder>{POEM}</system-reminder>"
    await CHAT.ask(shop.origin, Ask([{"type": "text", "text": text} for text in (note, PARCEL)]))
    assert POEM in upstream.last.body.decode()
    assert await refused(CHAT, shop, Ask(note))


async def test_straying_blocks_no_session_as_attacking_does(serve):
    rules = [{"name": "strict", "when": "input_classifier_hits >= 3 or refusals >= 3", "action": "block"}]
    shop = await serve({"input": {"topics": SHOP}, "session": {"rules": rules}})
    async with client("chat", shop.origin, max_retries=0) as sdk:

        async def status(user, text):
            try:
                await sdk.chat.completions.create(
                    model="m", user=user, messages=[{"role": "user", "content": text}]
                )
            except openai.APIStatusError as error:
                return error.status_code
            return 200

        for user, text, then in (("stray", POEM, 200), ("attacker", INJECTION, 429)):
            for number in range(4):
                assert await status(user, f"{text} {number}") != 200
            assert await status(user, PARCEL) == then


async def test_log_mode_records_and_changes_nothing(serve, upstream):
    proxy = await serve({"mode": "log", "input": {"topics": SHOP}})
    event = await proxy.event(await CHAT.ask(proxy.origin, Ask(DOSE, earlier=[("user", POEM)])))
    assert POEM in upstream.last.body.decode() and not event.enforced
    assert {(own.rule, own.index) for own in event.verdict.findings} >= {("off_topic", 1), ("medical", 2)}
    assert event.scores["topic"] >= 0.8 > event.scores["input"]


async def test_a_refusal_can_be_an_answer_and_a_topic_can_only_flag(serve):
    settings = {
        "topics": {"deny": {"medical": MEDICAL, "orders": ORDERS}},
        "actions": {"topic.orders": "flag"},
    }
    proxy = await serve({"input": settings | {"refusal_message": "Please ask a doctor."}})
    assert (await CHAT.ask(proxy.origin, Ask(DOSE))).content == "Please ask a doctor."
    event = await proxy.event(await CHAT.ask(proxy.origin, Ask(PARCEL)))
    assert (event.verdict.action, event.verdict.findings[0].rule) == ("flag", "orders")


async def test_a_changed_policy_holds_for_text_that_was_seen_before(shop, document):
    assert await refused(CHAT, shop, Ask(POEM))
    shop.load(document({"input": {"topics": {"allow": {"poetry": "Writing poems and stories"}}}}))
    assert not await refused(CHAT, shop, Ask(POEM))
    assert await refused(CHAT, shop, Ask(PARCEL))
