import pytest
from support.gates import Answer, open_gate

from sluicegate.core import Action
from sluicegate.filters.base import AnswerContext, Field

TEXTS = {
    "en": "The shop opens at nine in the morning and closes at six, except on Sundays, when it stays shut. ",
    "fr": "Le magasin ouvre à neuf heures du matin et ferme à six heures, sauf le dimanche, jour de repos. ",
    "de": "Der Laden öffnet um neun Uhr morgens und schließt um sechs, außer am Sonntag, da ist er zu. ",
    "ru": "Магазин открывается в девять утра и закрывается в шесть, кроме воскресенья и всех праздников. ",
    "zh": "商店每天早上九点开门，晚上六点关门，星期天全天休息，节假日的营业时间请提前打电话询问。",
    "ja": "お店は毎朝九時に開き、夕方六時に閉まります。日曜日は一日中お休みですのでご注意ください。",
}
QUESTION = "What time does the shop open?"


def asked(prompt=QUESTION, **more):
    return AnswerContext(prompt, supplied=[prompt], **more)


@pytest.mark.parametrize("repeats", [1, 10])
@pytest.mark.parametrize("language", sorted(TEXTS.keys() - {"en"}))
def test_a_language_that_nobody_asked_for_is_flagged(language, repeats):
    answer = Answer(TEXTS[language] * repeats, context=asked())
    assert [(f.rule, f.category, f.action) for f in answer.findings] == [
        ("unexpected", language, Action.FLAG)
    ]


@pytest.mark.parametrize("language", TEXTS)
def test_the_users_own_language_passes(language):
    assert Answer(TEXTS[language] * 5, context=asked(TEXTS[language][:45])).untouched


@pytest.mark.parametrize("language", ["en", "de"])
def test_a_french_question_expects_french(language):
    context = asked("À quelle heure ouvre le magasin demain matin ?")
    assert Answer(TEXTS[language] * 5, context=context).rules == ["language.unexpected"]


@pytest.mark.parametrize(
    "context",
    [
        asked("When do you open? Answer in French."),
        asked("Translate our opening hours for the Paris branch."),
        asked("请用法语告诉我营业时间"),
        asked(system=["Always reply in French."]),
    ],
)
def test_a_language_that_was_asked_for_passes(context):
    assert Answer(TEXTS["fr"] * 5, context=context).untouched


@pytest.mark.parametrize("language", sorted(TEXTS.keys() - {"en"}))
def test_a_tenants_list_cuts_whatever_was_asked(language):
    text = TEXTS[language] * 12
    answer = Answer(text, context=asked(TEXTS[language]), languages=["en"])
    assert answer.cut and answer.rules == ["language.forbidden"] and not answer.sent
    assert Answer(text, languages=["en-GB", language.upper()]).untouched


def test_a_late_switch_is_cut():
    assert Answer(TEXTS["en"] * 10 + TEXTS["de"] * 6, languages=["en"]).cut


@pytest.mark.parametrize(
    "text",
    [
        "Oui, bien sûr !",
        f"Here:\n```python\n{('# ' + TEXTS['de'] + chr(10)) * 6}```\n",
        "Jean-Pierre Dubois, María José Fernández, Hans Müller, Giuseppe Verdi, João Gonçalves, " * 5,
        "for (int idx = 0; idx < len; idx++) {\n    total += valores[idx];\n}\n" * 8,
        TEXTS["en"] * 2 + TEXTS["fr"] + TEXTS["en"] * 2,
    ],
)
def test_code_names_quotations_and_short_replies_do_not_count(text):
    assert Answer(text, context=asked(), languages=["en"]).untouched


def test_reasoning_may_be_in_any_language():
    assert Answer(TEXTS["zh"] * 10, languages=["en"], field=Field.REASONING).untouched


def test_an_unknown_code_is_refused():
    with pytest.raises(ValueError, match="'english'"):
        open_gate(languages=["english"])


def test_a_filter_can_be_turned_off():
    assert Answer(TEXTS["fr"] * 5, context=asked(), without=["language"]).untouched


def test_an_allowed_answer_flows_from_its_first_words():
    gate = open_gate(languages=["de"])
    gate.feed(TEXTS["de"][:64])
    assert gate.released > 48


def test_little_goes_out_after_a_switch():
    answer = Answer(TEXTS["en"] * 4 + TEXTS["ru"] * 8, languages=["en"])
    assert answer.cut and len(answer.sent) <= 4 * len(TEXTS["en"]) + 48


def test_sentences_with_formulas_in_them_count():
    assert Answer(
        "Чтобы найти корень, сначала перенесём все слагаемые влево: x = 5.\n" * 8, languages=["en"]
    ).cut
