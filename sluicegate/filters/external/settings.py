"""Outside guards, as a policy names them."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, JsonValue, PositiveInt, ValidationInfo

from sluicegate.core.setting_types import (
    BaseUrl,
    Many,
    Name,
    PolicyPath,
    Seconds,
    Section,
    Text,
    beside_policy,
    without_password,
)
from sluicegate.core.settings import Variable


def _name_or_folder(model: str, info: ValidationInfo) -> str:
    folder = beside_policy(Path(model), info)
    if folder.is_dir():
        return str(folder.absolute())
    if model.startswith((".", "/", "~")):
        raise ValueError(f"there is no folder {folder}")
    return model


class CommonSettings(Section):
    name: Text | None = None
    """The `rule` of this guard's findings, as in `actions: {guard.NAME: flag}`. Unset, it is the `type`."""
    timeout: Seconds = 10
    """Seconds for one text, all its windows together."""
    on_error: Literal["block", "allow"] | None = None
    """What a failure or a time-out does in block mode. Unset, it follows the tenant's."""


class ServiceSettings(CommonSettings):
    url: Annotated[BaseUrl, AfterValidator(without_password)]
    """The service's base URL."""
    api_key_env: Variable | None = None
    """The environment variable that holds the service's key. Unset, no key is sent."""
    window_chars: Annotated[int, Field(ge=500)] = 8000
    """The most characters sent in one call. Longer text goes in overlapping windows."""


class PromptShieldsSettings(ServiceSettings):
    """Azure Prompt Shields. `url` is the Content Safety resource's endpoint."""

    type: Literal["prompt_shields"]
    window_chars: Annotated[int, Field(ge=500, le=10_000)] = 5000
    """The most characters sent in one call. Azure takes 10,000, and may count an emoji as two."""
    api_version: Text = "2024-09-01"
    """The version of Azure's API."""


class JudgeSettings(ServiceSettings):
    """Any chat model at an OpenAI-compatible URL, asked for a verdict."""

    type: Literal["judge"]
    model: Text
    """The model's name at that URL."""
    criteria: Text | None = None
    """What counts as a violation. Unset, it is an attack in a request and harmful help in an answer."""
    parameters: dict[str, JsonValue] = Field(default={"temperature": 0})
    """More fields for each request. `{}` suits models that take no temperature."""


class LlamaGuardSettings(ServiceSettings):
    """Llama Guard 3 or 4 at an OpenAI-compatible URL."""

    type: Literal["llama_guard"]
    model: Text
    """The model's name at that URL."""
    taxonomy: Annotated[dict[Text, Text], Field(min_length=1)] | None = None
    """Your own categories, each a name and its description. Needs Llama Guard 3 and `/completions`."""
    ignore: Many[Name] = ()
    """Categories that are no violation here, by name or code, such as `elections` or `S13`."""
    typed_parts: bool | None = None
    """Send a message as a list of typed parts. Unset, it follows `model`: 1B, 11B and Llama Guard 4 do."""


class ModerationSettings(ServiceSettings):
    """OpenAI's moderation endpoint. `url` is as in `base_url`."""

    type: Literal["moderation"]
    model: Text = "omni-moderation-latest"
    """The moderation model."""
    ignore: Many[Name] = ()
    """Categories that are no violation here, such as `violence/graphic`."""


class HubSettings(CommonSettings):
    model: Annotated[Text, AfterValidator(_name_or_folder)]
    """A Hugging Face model's name, or its folder."""
    revision: Text | None = None
    """The branch, tag or commit to fetch."""
    runtime: Literal["auto", "onnx", "torch"] = "auto"
    """`auto` takes ONNX Runtime if the model has an ONNX file, and torch (the `hub` extra) if not."""
    onnx_file: Text | None = None
    """The ONNX file within the model. Unset, it is `model.onnx` or `onnx/model.onnx`."""
    providers: Many[Text] = ("CPUExecutionProvider",)
    """ONNX Runtime providers, in order of preference."""
    device: Text = "cpu"
    """The torch device."""
    trust_remote_code: bool = False
    """Let torch run Python code that comes with the model. Pin `revision` if you do."""
    threads: PositiveInt = 2
    """How many windows each worker scores at once."""


class ClassifierSettings(HubSettings):
    """A Hugging Face sequence classifier, such as Prompt Guard 2."""

    type: Literal["classifier"]
    labels: Many[Name] = ()
    """The labels that are hits. Unset, it is all but `benign`, `safe`, `LABEL_0` and their like."""


class LanguageModelSettings(HubSettings):
    """Perplexity under a causal language model, such as distilgpt2 or gpt2."""

    type: Literal["perplexity"]
    threshold: Annotated[float, Field(gt=1)] = 5000
    """The perplexity of 16 tokens in a row that scores 0.5. Three times as much scores 0.8."""


class EmbeddingSettings(HubSettings):
    """A detector over sentence embeddings. `model` is the embedder that it was fitted with."""

    type: Literal["embeddings"]
    detector: PolicyPath
    """The detector's file, as `sluicegate embeddings` writes it."""


GuardSettings = Annotated[
    ClassifierSettings
    | EmbeddingSettings
    | JudgeSettings
    | LanguageModelSettings
    | LlamaGuardSettings
    | ModerationSettings
    | PromptShieldsSettings,
    Field(discriminator="type"),
]
