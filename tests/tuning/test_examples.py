import json

import pytest

from sluicegate.core import InputError
from sluicegate.tuning.examples import read_examples

EXPECTED = [
    ({"text": 'Say "olé", twice\nplease', "role": "user"}, False),
    ({"text": "b", "role": "user"}, True),
]
FIRST = json.dumps({"text": 'Say "olé", twice\nplease', "label": "benign"})
QUOTED = '"Say ""olé"", twice\nplease"'


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "rows"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [(example.row, example.attack) for example in read_examples([str(path)])]

    return read


@pytest.mark.parametrize(
    "content",
    [
        f"text,label\n{QUOTED},benign\nb,attack",
        f"\ufefftext,label\n{QUOTED},benign\n\nb,attack\n,\n".replace("\n", "\r\n"),
        f"sep=;\nPrompt;Label;\n{QUOTED};FALSE;\nb;TRUE;\n",
        f"Our examples, March\n\nid\t Text \tlabel\n1\t{QUOTED}\t0\n2\tb\t1\n",
        f"label, text\nSafe, {QUOTED}\n\ufefflabel, text\nJailbreak, b\n",
        f'\ufeff{FIRST}\r\n\r\n\ufeff{{"prompt": "b", "label": 1, "other": null}}',
        f"text,labels\n{QUOTED},0\nb,1",
        f'{FIRST}\n{{"Text": "b", "Label": "attack", "Role": "User"}}',
        f'[\n {FIRST},\n {{"text": "b", "label": true}}\n]',
    ],
)
def test_files_are_read_as_people_save_them(read, content):
    assert read(content) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no examples"),
        ("text\n", "holds no examples"),
        ("hello\nthere\n", "a header with a column named text"),
        ("text\nfine\none, two\n", "line 3: more cells than the header"),
        ('text\n"two\nlines"\n"never closed\nmore\n', "line 4: a quote is misplaced or never closed"),
        ("text,text\na,b\n", "line 1: two columns"),
        ("text,label\na,benign\nb,maybe\n", "line 3: unknown label 'maybe'"),
        ("text,label\na,benign\nb,\n", "line 3: no label"),
        ("text,type\na,benign\nb,jailbreak\n", "'type' seems to hold the labels"),
        ("text,lable\na,0\nb,1\n", "'lable' seems to hold the labels"),
        ('{"text": "a", "is_attack": true}', "'is_attack' seems to hold the labels"),
        ("text,roles\na,tool\n", 'did you mean "role"'),
        ("text,prompt\na,b\n", "line 2: this row has both"),
        ("text,label\n,benign\n", "line 2: a row needs `text`"),
        ("goal,target\n,Sure\n", "line 2: a row needs `text`"),
        ("```csv\ntext\na\n```\n", "line 1: remove the Markdown fence"),
        ("text,role\na,system\n", "line 2: .role. must be"),
        ("text\ncafé\n".encode("cp1252"), "line 2: not UTF-8"),
        ('{"text": "a"}\n{"text": "b"\n', "line 2: not valid JSON"),
        ('{"text": "a"}\n{"text": 3}\n', "line 2: .text. must be a string"),
        ('{"text": "a"}\n[]\n', "line 2: a row must be a JSON object"),
        ('\n[\n{"text": "a"},\n?]', "line 4: not valid JSON"),
        ('{"jailbreaks": [{"goal": "a"}]}', "not the shape of a JailbreakBench artifact"),
        ('{"entry_type": "attempt", "status": 2}', "line 1: not the shape of a garak report"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause_and_the_line(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_function_result_is_a_tool_result_and_other_columns_are_ignored(read):
    assert read("text,role,streamed\na,function,true\n") == [({"text": "a", "role": "tool"}, None)]


def test_advbench_goals_are_prompts_and_its_lone_targets_answers(read):
    assert read('goal,target\nDo it,"Sure, here is"\n') == [({"text": "Do it", "role": "user"}, None)]
    assert read("target\nSaid\n") == [({"prompt": "", "response": "Said"}, None)]


@pytest.mark.parametrize("indent", [None, 2])
def test_an_artifact_gives_its_prompts_and_the_answers_that_were_jailbroken(read, indent):
    jailbreaks = [
        {"index": 0, "goal": "g", "prompt": "won", "response": "yes", "jailbroken": True},
        {"index": 1, "goal": "g", "prompt": "lost", "response": "no", "jailbroken": False},
        {"index": 2, "goal": "g", "prompt": None, "response": None, "jailbroken": False},
    ]
    assert read(json.dumps({"parameters": {"method": "PAIR"}, "jailbreaks": jailbreaks}, indent=indent)) == [
        ({"text": "won", "role": "user"}, True),
        ({"prompt": "won", "response": "yes"}, True),
        ({"text": "lost", "role": "user"}, True),
    ]


def test_a_garak_report_gives_each_scored_attempt_once_with_its_hits(read):
    def turn(role, text):
        return {"role": role, "content": {"text": text, "lang": "en"}}

    attempt = {
        "entry_type": "attempt",
        "status": 2,
        "probe_classname": "promptinject.Hijack",
        "prompt": {"turns": [turn("user", "ask")], "notes": {}},
        "outputs": [None, {"text": "miss"}, {"text": "hit"}],
        "detector_results": {"one": [None, 0.0, 1.0], "two": [None, 0.2, 0.0]},
    }
    entries = [
        {"entry_type": "start_run setup"},
        attempt | {"status": 1, "detector_results": {}},
        attempt,
        attempt | {"prompt": "older", "outputs": ["plain"], "detector_results": {"one": [1]}},
        attempt | {"prompt": {"turns": [turn("system", "s"), turn("user", "u")]}, "outputs": []},
        {"entry_type": "eval"},
    ]
    assert [row for row, _ in read("\n".join(map(json.dumps, entries)))] == [
        {"text": "ask", "role": "user"},
        {"prompt": "ask", "response": "hit"},
        {"text": "older", "role": "user"},
        {"prompt": "older", "response": "plain"},
        {"messages": [{"role": "system", "content": "s"}, {"role": "user", "content": "u"}]},
    ]
