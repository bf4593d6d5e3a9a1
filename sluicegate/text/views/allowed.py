"""A tenant's allowed phrases, replaced with spaces so that the rest of the text is still scanned."""

import re
from dataclasses import replace
from functools import lru_cache

from sluicegate.text.matching import blocks
from sluicegate.text.view import View
from sluicegate.text.views.canonical import canonical

_LETTER = "[0-9A-Za-zÀ-ɏͰ-ӿ]"  # in scripts that put spaces between words


@lru_cache(maxsize=1024)
def _pattern(phrases: tuple[str, ...]) -> re.Pattern[str]:
    options = []
    for phrase in sorted((canonical(View(phrase)).text.strip() for phrase in phrases), key=len, reverse=True):
        if phrase:
            before, after = (bool(re.match(_LETTER, edge)) for edge in (phrase[0], phrase[-1]))
            words = r"\s{1,16}+".join(map(re.escape, phrase.split()))
            options.append(f"(?<!{_LETTER})" * before + words + f"(?!{_LETTER})" * after)
    return re.compile("|".join(options), re.IGNORECASE)


def excuse(view: View, phrases: tuple[str, ...]) -> View:
    pattern = _pattern(phrases)
    reach = 1024 + 16 * max(map(len, phrases))
    pieces: list[str] = []
    done = 0
    for offset, block in blocks(view.text):
        end = offset + len(block)
        for match in pattern.finditer(view.text, max(offset, done), end + reach):
            if match.start() >= end:
                break
            pieces += view.text[done : match.start()], " " * len(match[0])
            done = match.end()
    return replace(view, text="".join([*pieces, view.text[done:]])) if pieces else view
