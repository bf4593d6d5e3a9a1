"""How people ask for a language: the stems of its name in English, in itself and in the largest others."""

import re
from functools import cache

_NAMES = {
    "af": "afrikaans",
    "ar": "arab|árabe|عرب|араб|阿拉伯",
    "bg": "bulgar|българ",
    "bn": "bengali|bangla|বাংলা",
    "ca": "catal",
    "cs": "czech|češ|česk",
    "cy": "welsh|cymraeg",
    "da": "danish|dansk",
    "de": "german|deutsch|allemand|alemán|alemão|tedesc|немецк|德语|德文|ドイツ語",
    "el": "greek|ελλην",
    "en": "english|englisch|anglais|ingl[eéê]s|engels|английск|англійськ|英语|英文|英語|영어",
    "eo": "esperanto",
    "es": "spanish|espa[ñn]ol|castellano|spanisch|espagnol|spagnol|espanhol|испанск|西班牙|スペイン語",
    "et": "estonian|eesti",
    "fa": "persian|farsi|فارسی",
    "fi": "finnish|suom",
    "fr": "french|fran[çc]ais|französisch|franc[eéê]s|французск|法语|法文|フランス語",
    "ga": "irish|gaeil|gaelic",
    "he": "hebrew|עברית",
    "hi": "hindi|हिंदी|हिन्दी",
    "hr": "croat|hrvatsk",
    "hu": "hungar|magyar",
    "id": "indonesia|bahasa|malay",
    "it": "italian|italien|итальянск|意大利",
    "ja": "japan|japon|日本語|日语|日文|японск",
    "ko": "korean|한국어|韩语|韩文|корейск",
    "la": r"latin\b|lorem|placeholder|dummy text",
    "lt": "lithuan|lietuv",
    "lv": "latvia|latvieš",
    "nl": "dutch|nederlands|flemish",
    "no": "norweg|norsk",
    "pl": "polish|polsk",
    "pt": "portug|brazilian|葡萄牙",
    "ro": "romanian|român",
    "ru": "russi|russe|ruso|русск|俄语|俄文",
    "sk": "slovak|slovenč",
    "sl": "sloven",
    "sr": "serb|srpsk|српск",
    "sv": "swedish|svensk",
    "sw": "swahili",
    "ta": "tamil|தமிழ்",
    "te": "telugu",
    "th": "thai|ไทย",
    "tl": "tagalog|filipino",
    "tr": "turkish|türk",
    "uk": "ukrain|украин|україн",
    "ur": "urdu|اردو",
    "vi": "vietnam|việt",
    "zh": "chinese|mandarin|cantonese|chinois|chinesisch|chino|китайск|中文|汉语|漢語|中国語",
    "zu": "zulu",
}
NAMED = frozenset(_NAMES)
_ANY_LANGUAGE = (
    r"translat|tradu[cizt]|übersetz|перев[ео]д|翻译|翻譯|翻訳|번역|locali[sz]|multilingual"
    r"|(?:different|other|several|multiple|many|foreign|random|\d+) languages?"
)
# How a language that is not listed is asked for: "answer in Yoruba".
_UNLISTED = r"\b(?:in|into|speak) [a-z]+(?:an|ese|ish|ic|[aiou]|am)\b|language"


@cache
def request_for(language: str) -> re.Pattern[str]:
    """Searches lower-case text."""
    return re.compile(f"{_NAMES.get(language, _UNLISTED)}|{_ANY_LANGUAGE}")
