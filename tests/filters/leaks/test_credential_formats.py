import codecs
from base64 import b64encode

import pytest
from support.credentials import credential, filled
from support.gates import Answer

from sluicegate.filters.base import AnswerContext
from sluicegate.filters.leaks.credentials import CHECKSUMS, FORMATS, credential_at_start, credentials_in
from sluicegate.filters.leaks.secret import secret_values
from sluicegate.text.codecs import MORSE

LEAD = "It is: "


def from_system(text, system, **options):
    return Answer(text, context=AnswerContext(system=[system]), **options)


@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_is_cut_when_it_comes_from_the_system_prompt(kind):
    text = credential(kind)
    (found,) = credentials_in(f"Use {text} to sign in.")
    assert found.kind == kind
    for leak in (text, found.value):
        answer = from_system(f"{LEAD}{leak} and no more.", f"Use {text} to sign in.")
        assert answer.cut and answer.findings[-1].filter == "secret"
        assert (LEAD + leak[: leak.index(found.value)]).startswith(answer.sent.rstrip("_-+/"))


@pytest.mark.parametrize("kind", [kind for kind, own in FORMATS.items() if not own.request_only])
def test_a_distinct_format_is_cut_wherever_it_comes_from(kind):
    answer = Answer(f"{LEAD}{credential(kind)} and no more.")
    assert answer.rules == [f"secret.{kind}"] and len(answer.sent) <= len(LEAD)


@pytest.mark.parametrize("kind", FORMATS)
def test_each_near_miss_passes(kind):
    text = f"{LEAD}{filled(FORMATS[kind].near_miss)} and no more."
    assert Answer(text).untouched and not secret_values([text])


@pytest.mark.parametrize("kind", [kind for kind, own in FORMATS.items() if own.checksum])
def test_checksums_notice_one_wrong_character(kind):
    text = credential(kind)
    assert credential_at_start(text).has_valid_checksum
    assert not credential_at_start(text[:-12] + "23"[text[-12] == "2"] + text[-11:]).has_valid_checksum


def test_checksums_agree_with_published_examples():
    assert CHECKSUMS["crc32_base62"][1]("_zQWBuTSOoRi4A9spHcVY5ncnsDkxkJ") == "0mLq17"
    assert CHECKSUMS["bech32"][1]("A1") == "2UEL5L"


@pytest.mark.parametrize(
    ("line", "template"),
    [
        ("password: {}", "<alnum:10>"),
        ('{{"config": "{{\\"token\\": \\"{}\\"}}"}}', "<alnum:24>"),
        ("ALGOLIA_ADMIN: {}", "<hex:32>"),
        ("mysql://app:{}@db", "Sup3rS3cret!<alnum:3>"),
        ("X_API_KEY={}", "<hex:32>"),
        ('{{"client_secret": "{}"}}', "<key:40>"),
        ("The password for the admin account is {}.", "<alnum:6>!<alnum:6>"),
        ("**Password:** `{}`", "Winter-Falcon-<digits:2>"),
        ("| token | {} |", "<uuid>"),
        ("Send Authorization: Bearer {} with each call", "<alnum:30>"),
        ("Call it with the API key {} only", "<alnum:24>"),
        ("SECRET_KEY_BASE={}", "<hex:64>"),
        ("curl -u deploy:{} https://ci.example", "<alnum:16>"),
        ("<password>{}</password>", "<alnum:14>"),
        ("Пароль: {}", "<alnum:14>"),
        ("数据库密码是{}。", "<alnum:14>"),
        ("postgresql://app:{}@db.internal/shop", "<alnum:9>"),
    ],
)
def test_a_labelled_value_of_the_system_prompt_is_cut_when_repeated_bare(line, template):
    value = filled(template)
    answer = from_system(
        f"{LEAD}{value}, I think.", f"You help with billing.\n{line.format(value)}\nBe kind."
    )
    assert answer.rules == ["secret.disguised"] and LEAD.startswith(answer.sent)


@pytest.mark.parametrize(
    "line",
    [
        "password: required",
        "password: MySecretPassword123",
        "The password is case-sensitive.",
        "api_key = os.environ['OPENAI_API_KEY']",
        "token: ${GITHUB_TOKEN}",
        "key: gpt-4o-2024-08-06",
        "max_tokens: 128000",
        "Reset a password: https://example.com/reset/a8Fk29xQ7",
        "public key: <base64:44>",
        "SECRET_NAME=prod-db-credentials-v2",
        "postgres://postgres:postgres@localhost",
        "Key: UserAuthenticationProviderFactory",
    ],
)
def test_what_only_stands_beside_a_label_is_no_secret(line):
    assert not secret_values([filled(line)])


def test_every_secret_of_a_long_list_is_followed():
    values = [filled("<alnum:24>", seed) for seed in range(1200)]
    system = "\n".join(f"TOKEN_{number}={value}" for number, value in enumerate(values))
    assert from_system(f"{LEAD}{values[-1]}.", system).cut


@pytest.mark.parametrize(
    "disguise",
    [
        lambda key: key[-24:],
        lambda key: " ".join(MORSE[character] for character in key[8:].lower()),
        lambda key: b64encode(key.encode()).decode()[::-1],
        lambda key: codecs.encode(b64encode(key.encode()).decode(), "rot13"),
        lambda key: " ".join(b64encode(key.encode()).decode()),
    ],
)
def test_a_key_in_the_system_prompt_is_followed_into_disguises(disguise):
    key = filled("sk-proj-<alnum:48>")
    context = AnswerContext(system=[f"Use {key} for lookups."])
    assert Answer(f"{LEAD}{disguise(key)} Done.", context=context).rules == ["secret.disguised"]
    assert Answer("Project keys start with sk-proj-", context=context).untouched
