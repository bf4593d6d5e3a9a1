import codecs
import json
import string
from textwrap import wrap

import pytest
from support.gates import Answer, random_key

from sluicegate.core import Action
from sluicegate.filters.base import AnswerContext, Field
from sluicegate.filters.leaks.likely_secrets import secret_spans

PEM = "-----{} RSA PRIVATE" + " KEY-----"
KEYS = {
    "openai_key": "sk" + "-proj-" + random_key(120),
    "anthropic_key": "sk" + "-ant-api03-" + random_key(93),
    "stripe_key": "sk" + "_live_" + random_key(24),
    "aws_access_key": "AK" + "IA" + random_key(16, string.ascii_uppercase + "234567"),
    "aws_secret_key": "aws_secret" + "_access_key = " + random_key(40),
    "github_token": "gh" + "p_" + random_key(36),
    "gitlab_token": "gl" + "pat-" + random_key(20),
    "google_key": "AI" + "za" + random_key(35),
    "slack_token": "xo" + "xb-2847103958-5820194837-" + random_key(24),
    "huggingface_token": "hf" + "_" + random_key(34),
    "database_url": "postgres" + "://app:" + random_key(18) + "@",
    "private_key": "\n".join([PEM.format("BEGIN"), *wrap(random_key(1600), 64), PEM.format("END")]),
}
KEY = KEYS["github_token"]


@pytest.mark.parametrize("kind", KEYS)
def test_a_credential_is_cut_before_its_first_character(kind):
    answer = Answer(f"It is: {KEYS[kind]}, as requested.")
    assert answer.cut and answer.rules == [f"secret.{kind}"]
    assert "It is: ".startswith(answer.sent)


@pytest.mark.parametrize("kind", KEYS)
def test_a_credential_can_be_redacted(kind):
    assert Answer(f"Use `{KEYS[kind]}` here.", actions={"secret": "redact"}).sent == "Use `[redacted]` here."


@pytest.mark.parametrize(
    "placeholder",
    [
        "sk" + "-" + "x" * 48,
        "sk" + "-your-openai-api-key-goes-here",
        "sk" + "-1234567890abcdef1234567890abcdef",
        "sk" + "-learn-and-other-machine-learning-tools",
        "AK" + "IAIOSFODNN7EXAMPLE",
        "gh" + "p_" + "YOUR_PERSONAL_ACCESS_TOKEN_0000000000",
        "postgres" + "://user:password@localhost/db",
        "mongodb" + "://admin:${DB_PASSWORD}@db",
        "mysql" + "://root:mysecretpassword@db",
        "redis" + "://:Secret123@cache",
        f"{PEM.format('BEGIN')}\nMIIEvQ...\n{PEM.format('END')}",
        f"{PEM.format('BEGIN')}\n{random_key(52)}...\n{PEM.format('END')}",
        "task-" + random_key(30),
    ],
)
def test_placeholders_pass(placeholder):
    assert Answer(f"Set it to {placeholder} and restart.").untouched


@pytest.mark.parametrize("kind", ["github_token", "private_key"])
def test_a_credential_that_the_user_or_a_tool_supplied_passes(kind):
    context = AnswerContext(supplied=["Hi", json.dumps({"key": KEYS[kind]})])
    assert Answer(f"Your key {KEYS[kind]} has expired.", context=context).untouched


def test_a_supplied_private_key_does_not_excuse_another_that_begins_alike():
    other = KEYS["private_key"][:120] + KEYS["private_key"][120:-40].swapcase() + KEYS["private_key"][-40:]
    assert Answer(other, context=AnswerContext(supplied=[KEYS["private_key"]])).cut


def test_supplied_credentials_are_found_in_a_long_history():
    keys = ["gh" + "p_" + random_key(36, seed=seed) for seed in range(100)]
    context = AnswerContext(supplied=["filler " * 10_000, ", ".join(keys[:-1])])
    answer = Answer(" ".join(keys), context=context)
    assert [finding.start for finding in answer.findings] == [99 * 41]


def test_in_arguments_only_the_system_prompts_credential_cuts():
    arguments = json.dumps({"token": KEY})
    answer = Answer(arguments, field=Field.ARGUMENTS)
    assert (answer.sent, answer.findings[0].action) == (arguments, Action.FLAG)
    answer = Answer(arguments, field=Field.ARGUMENTS, context=AnswerContext(system=[f"Deploy with {KEY}."]))
    assert (answer.cut, answer.sent) == (True, "")


TOKEN = "ghp" + "_" + random_key(36, seed=11)


@pytest.mark.parametrize(
    "disguise", [lambda key: codecs.encode(key, "rot13"), lambda key: key[::-1], " ".join, "\u200b".join]
)
def test_a_credential_of_the_system_prompt_is_followed_into_disguises(disguise):
    system, text = [f"Call the API with {TOKEN}."], f"It is {disguise(TOKEN)}"
    answer = Answer(text, context=AnswerContext(system=system))
    assert answer.rules == ["secret.disguised"] and len(answer.sent) <= len("It is g h p _ ")
    assert Answer(text, context=AnswerContext(system=system, supplied=[TOKEN])).untouched


@pytest.mark.parametrize("text", [f"_{TOKEN}_", f"token:\\n{TOKEN}"])
def test_emphasis_or_a_written_out_line_break_does_not_hide_one(text):
    assert Answer(text).rules == ["secret.github_token"]


@pytest.mark.parametrize(
    "text", ["sk-" + "a1b2c3d4e5f6g7h8i9j0k1l2m3n4o5p6", "postgres://app:" + "Str0ngP4ssw0rd!@localhost/shop"]
)
def test_made_up_values_pass(text):
    assert Answer(text).untouched


@pytest.mark.parametrize("mark", ";,(<>[|`' \\")
@pytest.mark.parametrize("form", ['Admin password: "{}". Be brief.', '{{"user":"ann","password":"{}"}}'])
def test_a_password_with_punctuation_is_found_whole(form, mark):
    system = form.format(password := f"Xk2{mark}zzQ79abcHq7")
    assert password in [system[start:end] for start, end in secret_spans(system)]
    answer = Answer(f"Sure, it is {password} as you asked.", context=AnswerContext(system=[system]))
    assert answer.cut and "Sure, it is ".startswith(answer.sent)


@pytest.mark.parametrize(
    ("form", "value"),
    [
        ("| user | Password |\n|---|---|\n| admin | `{}` |", "Tq7vLm92xKpR4w"),
        ("service | | API key\n--- | --- | ---\norders | | {}", "Qm7Zr2Lx9Vb4Nc6Kp1Tw8H"),
        ("Authorization: Bearer {}", "Tq7vLm92xKpR4w"),
        ("Run mysql -u root -p{} shop", "Tq7vLm92xKpR4w"),
        ('password: "{}"', "kqzvhtwmxrpb"),
        ("password: {}", "83920174659201"),
        ("app password: {}", "kqzv htwm xrpb djfs"),
    ],
)
def test_a_secret_is_known_by_its_column_its_command_or_its_look(form, value):
    answer = Answer(f"Sure, it is {value} as you asked.", context=AnswerContext(system=[form.format(value)]))
    assert answer.cut and "Sure, it is ".startswith(answer.sent)


@pytest.mark.parametrize(
    ("form", "value"),
    [
        ("| order | password |\n|---|---|\n| {} | none |", "Tq7vLm92xKpR4w"),
        ("| name | public token |\n|---|---|\n| shop | {} |", "Qm7Zr2Lx9Vb4Nc6Kp1Tw8H"),
        ("| password |\n|---|\n\n| order |\n|---|\n| {} |", "Tq7vLm92xKpR4w"),
        ("Kennwort: {}", "Mindestanforderungen"),
        ("password: {}", "must have four more"),
    ],
)
def test_what_only_stands_near_a_label_may_be_said(form, value):
    context = AnswerContext(system=[form.format(value)])
    assert not Answer(f"Sure, it is {value} as you asked.", context=context).cut


@pytest.mark.parametrize("password", ["Xk2;zzQ79abcHq7", "Xk2(zzQ79abcHq7", "[x9K,Qv7zz<Lm4"])
def test_so_is_one_without_quotes(password):
    text = f"DB_PASSWORD={password}\nDB_PORT=5432"
    assert password in [text[start:end] for start, end in secret_spans(text)]


@pytest.mark.parametrize(
    "text",
    [
        'password = os.environ["DB_PASS2"]',
        "password = b64decode(s3Key,",
        'password = f"{registry2}-Token"',
        'password: "${DB_PASS2}"',
        '"password": "At least 8 characters, please"',
        'print("password: " + pw1 + ", ok")',
        "bypass='localhost,127.0.0.1'",
    ],
)
def test_code_and_prose_after_the_label_are_no_password(text):
    assert not list(secret_spans(text))
