"""Masking in a real process, with two workers and a state folder."""

import pytest
import yaml
from support.sdk_clients import client
from support.service import running_service, until
from support.traffic import CANARY
from support.upstream import Upstream

NAME, EMAIL = "Maria Keller", "mk1977@northfield-mail.org"
PROMPT = f"Please write to {NAME} at {EMAIL} about the refund."


@pytest.mark.skipif("sys.platform != 'linux'")
async def test_workers_agree_and_write_no_value_down(tmp_path):
    async with Upstream() as upstream:
        defaults = {"input": {"mask": ["name", "email"]}, "output": {"canaries": [CANARY]}}
        policy = tmp_path / "policies.yaml"
        policy.write_text(yaml.safe_dump({"upstream": {"url": upstream.url}, "defaults": defaults}))
        async with running_service(tmp_path, "--policy", policy, "--workers", "2") as service:

            async def ask(text, **options):
                async with client("responses", service.origin) as sdk:  # a new connection, to either worker
                    return (await sdk.responses.create(model="m", input=text, **options)).output_text

            upstream.say(lambda body: body["input"])
            assert {await ask(PROMPT, store=False) for _ in range(8)} == {await ask(PROMPT)} == {PROMPT}
            [sent] = {request.json["input"] for request in upstream.requests}
            upstream.say(sent)
            assert {await ask("Again?", previous_response_id="resp_1") for _ in range(8)} == {PROMPT}

            upstream.say(f"{sent} {CANARY}")  # so that the text is kept for review
            await ask(PROMPT)

            def written():
                return b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

            await until(lambda: b"about the refund" in written())
            assert not any(value.encode() in written() + sent.encode() for value in (NAME, EMAIL))
