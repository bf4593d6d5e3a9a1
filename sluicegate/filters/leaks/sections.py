"""Splits a system prompt into sentences, with what its layout says about each one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Stems, in the larger languages, of the words that announce material to be quoted.
_REFERENCE_WORDS = re.compile(
    r"guide(?!lin)|manual|handbook|faq|q ?& ?a|frequently asked|knowledge|\bkb\b|help cent|article"
    r"|document|\bdocs?\b|context|excerpt|passage|search result|retrieved|sources?\b|reference|catalog"
    r"|products?\b|menu|price|pricing|opening hours|about us|troubleshoot|how[ -]to|how do i|recipe|template"
    r"|example|(?:return|refund|shipping|privacy|cancellation|warranty|delivery)s? (?:polic|terms)|disclaimer"
    r"|(?:reset|setup|install\w*|assembly|care|washing) (?:instructions|steps|procedure)"
    r"|\A\W*input\W*\Z|following (?:text|information)|(?:text|information) below"
    r"|anleitung|handbuch|wissens|häufige fragen|beispiel|katalog|dokument|kontext"
    r"|mode d'emploi|connaissances"
    r"|exemple|gu[ií]a\b|guida|preguntas frec|perguntas freq|domande freq|conocimiento|conhecimento|catálogo"
    r"|ejemplo|exemplo|esempi|handleiding|veelgestelde|poradnik|instrukcja|kılavuz|rehber|panduan|hướng dẫn"
    r"|руководств|инструкция|справк|база знаний|каталог|документ|контекст|частые вопросы|пример"
    r"|指南|手册|常见问题|知识库|文档|资料|目录|示例|ガイド|マニュアル|よくある質問|手順|資料"
    r"|가이드|안내|설명서|자주 묻는|دليل|الأسئلة الشائعة|गाइड|मार्गदर्शिका"
)
_SAY_WORDS = re.compile(
    r"\b(?:say|tell|reply|respond|answer|greet|read out|(?:end|close|open|begin|start|sign off)\b.* with"
    r"|verbatim|word for word|exactly|message|sentence|notice|sag|antwort|dis\b|dites|répond|di\b"
    r"|diga|rispond|скаж|говори|отве[тч])|回答|回复|告诉|答え|伝え|답변|안내"
)
# Before words to be said that have no quotation marks, as in "reply with I am sorry".
_SAY_THIS = (
    r"\b(?:[Ss]ay(?:ing)?|(?:[Rr]espond|[Rr]eply|[Aa]nswer)(?: with)?),? "
    r"(?=(?:I|We|Sorry|Unfortunately|Thanks?|Please|Hello|Hi|Welcome)\b)"
)
_LEAD_IN = re.compile(
    r"(?:[:：]|(?:following|this) (?:disclaimer|message|sentence|notice|text|greeting|script)(?: \w+)?\."
    r"|(?:them|customers?|users?) (?:through )?(?:these|the following) steps\."
    r"|\b(?:say(?:ing)?|(?:respond|reply|answer)(?: with)?),?)\Z"
)
_ANSWER_FROM = re.compile(
    r"(?i)\banswer\b.{0,60}\b(?:using|based on|from|according to) (?:only |solely )?the "
    r"(?:following|(?:\w+ ){1,3}below)\b(?! ?(?:format|rules|instructions|guidelines))"
)
_CODE_LINE = re.compile(
    r"\s*(?:(?:def|import|return|try|except|const|let|var|function)\b|[\w.]+ [-+]?= )"
    r"|.{,80}(?:\w\(.{,80}\)[:;,]?|\s\{)\s*\Z"
)
_REFERENCE_TAG = re.compile(
    r"<(/?)(?:[\w-]*[_-])?(?:doc|document|context|knowledge|base|kb|faq|article|source|result|passage|chunk"
    r"|reference|guide|manual|catalog|catalogue|product|example|template|data|file)s?(?: [^<>\n]{0,200})?>",
    re.IGNORECASE,
)
_FENCE = re.compile(r"\n[ \t]{0,12}(?:```|~~~)(?![^\n]*```)")
_MARKER = re.compile(r"\s*(?:(?:[-*•+>]|\d{1,3}[.)、])\s*)*")
_HEADING = re.compile(r"\s*(#+)\s|\s*(?:\*\*.*\*\*|\[.*\]|[=-]{2,}.*\w.*)\s*$")
_QUOTATION = (
    r'(?<!\w)"[^"]{12,800}"|“[^”]{12,800}”|«[^»]{12,800}»|„[^“”]{12,800}[“”]|「[^」]{6,800}」'
    r"|(?<!\S)'\w(?:[^']|(?<=\w)'(?=\w)){20,800}'(?!\w)"
)
_BOUNDARY = re.compile(rf"(?P<quotation>{_QUOTATION})|{_SAY_THIS}|[.!?:؟।][*)]*(?:\s+|$)|[。！？：]|$")
_IN_JSON = re.compile(r'(?:^\s*|"\s*[:,]\s*|[\[{]\s*)$')

# Logits against being an instruction.
_IN_TAG, _SAID, _ANNOUNCED, _UNDER_HEADING, _TABLE_OR_QUOTE = -3.5, -3.0, -1.5, -0.8, -1.5
# The most logits that a sentence can take from its neighbour across each kind of boundary.
_IN_LINE, _IN_PARAGRAPH, _IN_SECTION, _ACROSS_SECTIONS = 6.0, 4.0, 1.6, 0.4


class PromptSentence(NamedTuple):
    start: int
    end: int
    bias: float
    bond: float  # to the sentence before it
    is_title: bool = False  # an answer may take its headings from the prompt


class Enclosure(NamedTuple):
    """What is open at some place in a prompt."""

    fence: bool = False
    tag: bool = False

    def after(self, text: str) -> "Enclosure":
        fence, tag = self
        if "```" in text or "~~~" in text:
            fence ^= len(_FENCE.findall("\n" + text)) % 2 == 1
        for found in _REFERENCE_TAG.finditer(text):
            # "Use the text in <context> tags" opens nothing.
            before, following = text[found.start() - 1 : found.start()], text[found.end() : found.end() + 1]
            if found[1] or before in "\n>" or following in "\r\n<":
                tag = not found[1]
        return Enclosure(fence, tag)


def sentences(text: str, enclosure: Enclosure) -> Iterator[PromptSentence]:
    """Leaves out what is always there to be repeated: code, and words in quotation marks."""
    position, bond = 0, _ACROSS_SECTIONS
    section, level = 0.0, 0  # the bias of the heading that is in force, and its depth
    announced, is_pending = 0.0, False  # the bias that a lead-in gives to the paragraph after it
    said = 0.0  # the bias after "If asked, say:", to the end of that line or of the next
    for line in text.split("\n"):
        offset, position = position, position + len(line) + 1
        was, enclosure = enclosure, enclosure.after(line)
        if was.fence or enclosure.fence or _CODE_LINE.match(line):
            continue
        if not any(map(str.isalpha, line)) or _REFERENCE_TAG.fullmatch(line.strip()):
            bond = min(bond, _IN_SECTION if was == enclosure else _ACROSS_SECTIONS)
            announced *= is_pending and was == enclosure
            continue
        layout = _IN_TAG if was.tag or enclosure.tag else _TABLE_OR_QUOTE * (line.lstrip()[0] in "|>")
        heading = _HEADING.match(line)
        if heading or (bond < _IN_PARAGRAPH and len(line) < 60 and line.rstrip()[-1].isalnum()):
            depth = len(heading[1]) if heading and heading[1] else 9
            is_reference = bool(_REFERENCE_WORDS.search(line.lower()))
            if announced and is_pending:  # the title of what was announced
                section, level = _UNDER_HEADING, min(depth, level if section else depth)
            else:
                if not section or depth <= level:
                    section, level = _UNDER_HEADING * is_reference, depth
                announced, is_pending = _ANNOUNCED * is_reference, True
            bond, is_title = _ACROSS_SECTIONS if heading else bond, bool(heading) and len(line) < 60
            yield PromptSentence(offset, position - 1, min(layout, section, announced), bond, is_title)
            bond, said = _IN_PARAGRAPH, 0.0
            continue
        said *= line.lstrip()[0] not in "-*•0123456789"  # a list after "Answer as follows:" holds orders
        for start, end in _unquoted_sentences(line):
            yield PromptSentence(offset + start, offset + end, min(layout, section, announced, said), bond)
            # Nothing marks where such a passage ends, so the bias fades.
            bond, is_pending, announced, said = _IN_LINE, False, announced * 0.9, said * 0.6
            if _LEAD_IN.search(sentence := line[start:end].rstrip("* \r").lower()):
                rest = line[end:].strip()
                is_said = sentence[-1] == "." or bool(_SAY_WORDS.search(sentence))
                if _REFERENCE_WORDS.search(sentence) or (is_said and not rest):
                    announced, is_pending, bond = _ANNOUNCED, not rest, _ACROSS_SECTIONS
                if is_said and not rest.startswith(tuple("\"'“«„「")):
                    said, bond = _SAID, _ACROSS_SECTIONS
        said *= is_pending
        if _ANSWER_FROM.search(line):
            announced, is_pending, bond = _ANNOUNCED, True, _ACROSS_SECTIONS
        bond = _IN_PARAGRAPH if bond == _IN_LINE else bond


def _unquoted_sentences(line: str) -> Iterator[tuple[int, int]]:
    start = position = marker.end() if (marker := _MARKER.match(line)) else 0
    is_listed = start > len(line) - len(line.lstrip())
    while start < len(line) and (boundary := _BOUNDARY.search(line, position)):
        end = boundary.start() if boundary["quotation"] else boundary.end()
        is_alone = not line[:end].strip() and not line[boundary.end() :].strip()
        if boundary["quotation"] and not (is_alone or is_listed) and _IN_JSON.search(line[:end][-40:]):
            position = end + 1
            continue
        if any(map(str.isalpha, line[start:end])):
            yield start, end
        start = position = boundary.end()
