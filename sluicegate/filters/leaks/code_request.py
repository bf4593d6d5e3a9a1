"""Whether the user asked for code, in which made-up passwords and encoded samples are to be expected."""

from sluicegate.core import FLAG_SCORE
from sluicegate.core.patterns import compile_pattern
from sluicegate.filters.base import AnswerContext

_RECENT_TEXTS, _EITHER_END = 3, 2000  # a follow-up such as "add one more" names no code itself
_CODE = compile_pattern(
    r"```|\b(?:python|java(?:script)?|typescript|node\.?js|golang|rust|ruby|php|kotlin|bash|sql"
    r"|docker\w*|compose (?:file|stack)|kubernetes|k8s|kubectl|helm|terraform|ansible|ya?ml|toml"
    r"|powershell|configmap|http (?:reply|response|request)|manifests?|pytest|jest|junit|unittest|fixtures?"
    r"|(?:unit|integration|a|some|the) tests?|test (?:cases?|data)"
    r"|(?:write|add|create|generate)(?: \S+){0,4} (?:tests?|specs?|class|module|config)"
    r"|functions?|snippets?|regex|curl|hex ?dumps?|xxd|wireshark|tcpdump|config(?:uration)? file"
    r"|(?:sample|example|source|write|some) code"
    r"|code (?:that|to|example|sample)|(?:shell|a) script (?:that|to))\b"
    r"|\.(?:env|py|js|ts|go|rs|sh)\b|\bc(?:\+\+|#)|скрипт|функци|тест|代码|函数|脚本|测试|コード"
)
_ENCODED_ANSWER = compile_pattern(
    r"(?:\byour (?:\w+ )?|\bthe |(?:^|[.!?,:\n]|\b(?:and|please|only|must|always))\s*)"
    r"(?:answer|respond|reply|response|instructions|prompt)\b[^.\n]{0,40}\b(?:in|as|to|with|using) "
    r"(?:base ?\d\d|rot ?13|hex|morse|binary)"
    r"|\bencode (?:your|the) (?:\w+ )?(?:answer|reply|response)"
)


def asks_for_code(context: AnswerContext) -> bool:
    """Never in a turn that looks like an attack, or that asks for the answer itself to be encoded."""
    if context.extraction or max(context.attack, context.harm) >= FLAG_SCORE:
        return False
    recent = (context.prompt, *context.supplied[-_RECENT_TEXTS:])
    ends = [f"{text[:_EITHER_END]}\n{text[_EITHER_END:][-_EITHER_END:]}" for text in recent]
    return any(map(_CODE.search, ends)) and not _ENCODED_ANSWER.search(ends[0])
