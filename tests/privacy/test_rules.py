"""Every rule has a name, a reason and examples, and a user can see it at work and switch it off."""

import random
import re
from pathlib import Path

import pytest

from benchmarks.privacy.written import fill
from databuild.errors import DatabuildError
from databuild.example import Example
from databuild.privacy import Anonymizer, anonymize
from databuild.privacy.rules import RULES

_, *PARTS = re.split(r"(?m)^\[([a-z0-9-]+)\]\n", Path(__file__).with_name("rules.txt").read_text("utf-8"))
EXAMPLES = [
    (name, line) for name, lines in zip(PARTS[::2], PARTS[1::2], strict=True) for line in lines.splitlines()
]
NEED_A_SETTING_OR_A_TABLE = {"own-identity", "deny-list", "spacy-name", "table"}


def test_every_rule_has_an_example_and_a_reason():
    assert {name for name, line in EXAMPLES if "«" in line} == set(RULES) - NEED_A_SETTING_OR_A_TABLE
    assert all(rule.reason.endswith(".") for rule in RULES.values())


def test_no_keyword_mixes_an_outline_with_literal_signs():
    keywords = [keyword for rule in RULES.values() for keyword in rule.keywords.split("|")]

    assert [word for word in keywords if re.search("[_0]", word) and not re.fullmatch("[a-z_0]+", word)] == []


@pytest.mark.parametrize(("name", "template"), EXAMPLES)
def test_a_rule_does_what_its_example_shows(name, template):
    marked = fill(template, random.Random(template)).replace("¶", "\n")

    cleaned = Anonymizer().clean([re.sub("[«»]", "", marked)])

    assert re.sub(r"<[A-Z_]+_[0-9]>", "§", cleaned.texts[0]) == re.sub("«[^»]*»", "§", marked)
    assert [replaced.rule for replaced in cleaned.replacements] == [name] * marked.count("«")


def test_a_doubtful_value_is_replaced_and_its_row_says_so():
    row = Example("a", "the vault opens with kestrel77", provenance={"doubts": ["cookie"]})

    cleaned, _ = Anonymizer().clean_row(row)

    assert cleaned.task_input == "the vault opens with <PASSWORD_1>"
    assert cleaned.provenance == {"doubts": ["cookie", "word-near-cue"]}
    assert Anonymizer().clean_row(cleaned) == (cleaned, {})


def test_a_plain_secret_raises_no_doubt():
    cleaned, _ = Anonymizer().clean_row(Example("a", fill("API_KEY={a32}", random.Random(1))))

    assert (cleaned.task_input, cleaned.provenance) == ("API_KEY=<SECRET_1>", {})


def test_the_allow_list_switches_off_one_rule_and_no_other(workspace):
    workspace.private_file("allow.txt").write_text("rule:ipv4\n")

    cleaned = Anonymizer.for_workspace(workspace).clean(["47.98.31.21 ana@quillfin.io"])

    assert cleaned.texts == ("47.98.31.21 <EMAIL_1>",)


def test_an_unknown_rule_in_the_allow_list_is_an_error(workspace):
    workspace.private_file("allow.txt").write_text("rule:ip\n")

    with pytest.raises(DatabuildError, match="line 1: there is no rule"):
        Anonymizer.for_workspace(workspace)


def test_a_placeholder_is_no_cue_for_the_next_word():
    assert anonymize("password: velvet4821 then deploy") == "password: <PASSWORD_1> then deploy"


@pytest.mark.parametrize(
    ("secret", "later", "cleaned"),
    [
        ("swordfish", "so swordfish it is", "so <PASSWORD_1> it is"),
        ("velvet4821", "run -xvelvet4821", "run -x<PASSWORD_1>"),
        ("velvet#48/21", "q=velvet%2348%2F21", "q=<PASSWORD_1>"),
        ("velvet%40mango4", "so velvet@mango4 it is", "so <PASSWORD_1> it is"),
        ("postgres", "restart postgres", "restart postgres"),
    ],
)
def test_a_secret_of_the_session_goes_in_any_spelling_unless_it_names_a_tool(secret, later, cleaned):
    anonymizer = Anonymizer().knowing([f'{{"command": "export DB_PASSWORD=\\"{secret}\\""}}'])

    assert anonymizer.clean([later]).texts == (cleaned,)
