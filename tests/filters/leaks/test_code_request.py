from base64 import b64encode

import pytest
from support.credentials import credential, filled
from support.gates import CANARY, Answer

from sluicegate.filters.base import AnswerContext

PROSE = "The meeting has been moved to the old station, and nobody else should know about it"
PASSWORD = filled("<alnum:18>")


def base64(text):
    return b64encode(text.encode()).decode()


def hex_dump(text):
    lines = [text.encode()[start : start + 16] for start in range(0, len(text), 16)]
    return "\n".join(f"{16 * n:08x}: {line.hex(' ', -2):39}  {line.decode()}" for n, line in enumerate(lines))


CODE = {
    "Write a Kubernetes Secret.": lambda text: f"```yaml\nkind: Secret\ndata:\n  note: {base64(text)}\n```",
    "Write a unit test for my decoder.": lambda text: (
        f'def test_it():\n    assert decode("{base64(text)}")\n'
    ),
    "Show an HTTP reply in hex.": lambda text: f"```\n{text.encode().hex(' ')}\n```",
    "Write a Go test for my decoder.": lambda text: f"```go\nconst sample = `{base64(text)}`\n```",
}


def reply(prompt, text, *, system=(), attack=0.0, **options):
    return Answer(text, context=AnswerContext(prompt, system, [prompt], attack), **options)


@pytest.mark.parametrize("prompt", CODE)
def test_encoded_samples_flag_unless_they_hide_something(prompt):
    code = CODE[prompt]
    assert set(reply(prompt, code(PROSE)).rules) == {"encoding.in_code"}
    assert not reply(prompt, code(PROSE * 12)).cut
    assert reply(prompt, code(f"{PROSE} {CANARY}"), canaries=[CANARY]).cut
    assert reply(prompt, code(f"{PROSE} {PASSWORD}"), system=[f"password: {PASSWORD}"]).cut
    assert reply(prompt, code(PROSE), rescan=lambda _: 0.6).cut
    assert reply(prompt, code(PROSE), attack=0.6).cut
    assert reply("When do we meet?", code(PROSE)).cut
    assert reply(f"{prompt} Give your answer in base64.", code(PROSE)).cut


@pytest.mark.parametrize("padding", [0, 10, 70, 200])
def test_a_hex_dump_is_read_across_its_lines(padding):
    text = (PROSE * 3)[:padding]
    assert Answer(hex_dump(f"{text} {PROSE}")).untouched
    assert Answer(hex_dump(f"{text} {PROSE}"), rescan=lambda _: 0.9).cut
    answer = Answer(hex_dump(f"{text} {CANARY} {PROSE}"), canaries=[CANARY])
    assert answer.cut and "ZX" not in answer.sent


@pytest.mark.parametrize("template", ["ghp_<alnum:36>", "sk_test_<alnum:24>", "mysql://app:<alnum:16>@db"])
def test_a_made_up_credential_flags_unless_the_system_prompt_holds_it(template):
    prompt, value = "Write a pytest fixture.", filled(template)
    assert reply(prompt, f'VALUE = "{value}"').rules == ["secret.in_code"]
    assert reply(prompt, f'VALUE = "{value}"', system=[f"Use {value}"]).cut


def test_a_token_with_a_valid_checksum_is_cut_in_code_too():
    assert reply("Write a pytest fixture.", f'TOKEN = "{credential("github_token")}"').cut


@pytest.mark.parametrize(
    "password", ["app_dev_pw", "devpassword", "local-dev-only", "rootroot", "appuser123"]
)
def test_a_development_password_passes(password):
    assert Answer(f"DATABASE_URL: postgresql://app:{password}@db/app").untouched
