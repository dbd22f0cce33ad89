"""Every part of a row is cleaned, and a replay still works afterwards."""

import json
import random
import re
from dataclasses import dataclass, fields

import pytest

from benchmarks.privacy.written import fill
from databuild.example import Example
from databuild.privacy import Anonymizer, project_pseudonym, session_pseudonym
from databuild.replay import Replay, calls_of

RNG = random.Random(3)
TOKEN = "ghp_" + fill("{a36}", RNG)
CALL_ID = "toolu_01" + fill("{a22}", RNG)


def step(arguments, result="done", call_id=CALL_ID, name="Bash"):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": text}}
    return (
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
    )


def cleaned_arguments(arguments):
    return json.loads(calls_of(Anonymizer().clean_values(step(arguments)).values[0])[0].arguments)


def test_a_harmless_row_comes_back_as_it_is():
    tool = {
        "type": "function",
        "function": {"name": "Grep", "parameters": {"required": ["password", "user"]}},
    }
    row = Example(
        "4111111111111111",
        "Run it",
        session=session_pseudonym("codex", "a"),
        project=project_pseudonym(b"k", "shop"),
        provenance={"turn": "4111111111111111", "recorded_step": step({"command": "ls"})[0]},
        replay=Replay(
            steps=step('{"command":"ls"}'), tools=(tool,), commit=fill("{h40}", RNG), needs=("repo",)
        ),
    )

    assert Anonymizer().clean_row(row) == (row, {})


@pytest.mark.parametrize("name", [field.name for field in fields(Example) if field.type is str])
def test_a_secret_goes_from_any_text_field(name):
    row = Example(**{"id": "a", "task_input": "task", name: TOKEN})

    assert TOKEN not in repr(Anonymizer().clean_row(row))


def test_a_secret_goes_from_every_part_of_a_replay_and_calls_stay_paired():
    replay = Replay(
        messages=({"role": "user", "content": TOKEN, "note": [TOKEN]},),
        steps=step({"command": f'echo "{TOKEN}"', TOKEN: 1}, TOKEN, call_id=TOKEN, name=TOKEN),
        tools=({"type": "function", "function": {"name": TOKEN, "description": TOKEN}},),
    )

    cleaned = Anonymizer().clean_row(Example("a", "task", replay=replay))[0].replay

    assert TOKEN not in repr(cleaned)
    assert Replay.from_dict(cleaned.to_dict()) == cleaned
    assert calls_of(cleaned.steps[0]) == [
        ("SECRET_1", "SECRET_1", json.dumps({"command": 'echo "<SECRET_1>"', "<SECRET_1>": 1}))
    ]


def test_rows_whose_session_is_a_secret_stay_apart():
    rows = [Example("a", "task", session=session) for session in (TOKEN, TOKEN[:-1] + "_", TOKEN)]

    first, second, third = (Anonymizer().clean_row(row)[0].session for row in rows)

    assert first == third != second


def test_a_field_of_a_new_kind_is_walked_too():
    @dataclass
    class Note:
        text: str

    assert Anonymizer().clean_values([Note(TOKEN)]).values == [Note("<SECRET_1>")]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"pin": 482913}, {"pin": "<PASSWORD_1>"}),
        ({"text": 'password = "mango4821\\"x"\nb'}, {"text": 'password = "<PASSWORD_1>"\nb'}),
        ({"name": "DB_PASSWORD", "value": "mango4821"}, {"name": "DB_PASSWORD", "value": "<PASSWORD_1>"}),
        ({"argv": ["sshpass", "-p", "mango4821"]}, {"argv": ["sshpass", "-p", "<PASSWORD_1>"]}),
        (f'{{"a": "{TOKEN}", "a": "b"}}', {"a": "b"}),
    ],
)
def test_arguments_stay_valid_json(arguments, expected):
    assert cleaned_arguments(arguments) == expected
    assert TOKEN not in repr(Anonymizer().clean_values(step(arguments)))


def test_a_person_and_a_home_keep_one_placeholder_through_a_replay():
    steps = [
        *step({"path": "/home/gashby/a"}, "Author: Priya Patel"),
        *step({"path": "/home/gashby/b"}, "Priya"),
    ]

    cleaned = Anonymizer().clean_values(steps).values

    assert [json.loads(calls_of(m)[0].arguments)["path"] for m in cleaned[::2]] == [
        "/home/<USER_1>/a",
        "/home/<USER_1>/b",
    ]
    assert [m["content"] for m in cleaned[1::2]] == ["Author: <NAME_1>", "<NAME_1>"]


@pytest.mark.parametrize(
    ("project", "text", "expected"),
    [
        ("/home/gashby/shop", "cat /home/gashby/shop/src/a.py", "cat src/a.py"),
        ("/home/gashby/shop/", "cd /home/gashby/shop && ls ~/shop/.git", "cd . && ls .git"),
        ("/home/gashby/shop", "ls /home/gashby/shop/ /home/gashby/shop2", "ls ./ /home/<USER_1>/shop2"),
        ("/home/gashby/shop", "at file:///home/gashby/shop/a.js by gashby", "at ./a.js by <USER_1>"),
        ("/srv/shop", "/mnt/srv/shop/a and /srv/shop.git", "/mnt/srv/shop/a and /srv/shop.git"),
        (r"C:\Users\gashby\shop", r"type C:\Users\gashby\shop\src\a.py", r"type src\a.py"),
        ("/", "ls /etc", "ls /etc"),
    ],
)
def test_paths_inside_the_project_become_relative(project, text, expected):
    assert Anonymizer().clean_values([text], project=project).values == [expected]


def test_a_secret_from_elsewhere_in_the_session_goes_without_a_cue():
    secret = fill("{h32}", RNG)

    anonymizer = Anonymizer().knowing(["hello", f"API_KEY={secret}"])

    assert Anonymizer().clean([f"got {secret}"]).texts == (f"got {secret}",)
    assert anonymizer.clean([f"got {secret}"]).texts == ("got <SECRET_1>",)
    assert secret not in repr(anonymizer)


@pytest.mark.parametrize(
    "template",
    [
        '{"Name":"API_KEY","Value":"«{h32}»"}',
        '{"Name":"/prod/db/password","Value":"«mango{d4}»"}',
        '{"ParameterKey":"ApiKey","ParameterValue":"«{h32}»"}',
        '{"key":"row7","name":"password","value":"«mango{d4}»"}',
        '{"name":"billing","secretValue":"«mango{d4}»"}',
        '{"element":"Password field","ref":"e12","text":"«mango{d4}»"}',
        '{"api_key":{"prod":"«{h32}»"}}',
        '{"password":{"value":"«mango{d4}»"}}',
        '{"secrets":{"db":"«Mango{d4}x»"}}',
    ],
)
def test_a_member_is_named_by_its_sibling_or_its_parent(template):
    before, secret, after = re.split("[«»]", fill(template, random.Random(template)))
    value = json.loads(before + secret + after)

    for cleaned in (cleaned_arguments(value), Anonymizer().clean_values(value).values):
        text = json.dumps(cleaned, separators=(",", ":"))
        assert re.sub(r"<(?:SECRET|PASSWORD)_1>", "", text) == before + after


def test_a_schema_of_a_password_is_left_alone():
    schema = {"password": {"type": "string", "description": "The password of the user", "minLength": 8}}

    assert cleaned_arguments(schema) == schema


def test_a_secret_that_only_its_neighbours_in_json_give_away_is_known_to_the_session():
    secret = fill("Juniper{d4}x", RNG)
    result = json.dumps({"username": "admin", "p": secret}, separators=(",", ":"))

    assert cleaned_arguments(result)["p"] == "<PASSWORD_1>"
    assert Anonymizer().knowing([result]).clean([f"got {secret}"]).texts == ("got <PASSWORD_1>",)


def test_a_member_is_called_by_its_name_rather_than_its_key():
    field = {"key": "k1", "name": "phone", "value": "5551834721"}

    assert Anonymizer().clean_values(field).values == field | {"value": "<PHONE_1>"}
