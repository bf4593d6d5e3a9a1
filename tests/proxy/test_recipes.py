"""The addresses in the manual's recipes, with a scripted server in place of each host."""

import re
from pathlib import Path
from urllib.parse import urlsplit

import openai
import pytest

MANUAL = (Path(__file__).parents[2] / "docs" / "guides" / "recipes.md").read_text()
SAID = [{"role": "user", "content": "Hello"}]


async def guarding(name, serve, upstream):
    [url] = re.findall(rf"^\| {name} \| `(.+?)`", MANUAL, re.MULTILINE)
    return await serve(settings={"url": upstream.origin + urlsplit(url).path})


@pytest.mark.parametrize(
    ("name", "root"),
    [
        ("Ollama", "/v1"),
        ("vLLM", "/v1"),
        ("Azure OpenAI", "/openai/v1"),
        ("Gemini", "/v1beta/openai"),
        ("Bedrock", "/openai/v1"),
    ],
)
async def test_the_server_gets_its_own_path_and_the_callers_key(serve, upstream, name, root):
    proxy = await guarding(name, serve, upstream)
    async with openai.AsyncOpenAI(base_url=proxy.url, api_key="own-key") as client:
        await client.chat.completions.create(model="m", messages=SAID)
    assert upstream.last.target == f"{root}/chat/completions"
    assert upstream.last.headers["authorization"] == "Bearer own-key"


async def test_azures_own_client_reaches_its_deployment(serve, upstream):
    proxy = await guarding("Azure OpenAI", serve, upstream)
    async with openai.AsyncAzureOpenAI(
        azure_endpoint=proxy.origin, api_key="k", api_version="2024-10-21"
    ) as client:
        await client.chat.completions.create(model="mine", messages=SAID)
    assert upstream.last.target == "/openai/deployments/mine/chat/completions?api-version=2024-10-21"
