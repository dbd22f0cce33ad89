"""The quick test for plain prose never hides a secret from the finders."""

import re
from pathlib import Path
from random import Random

from benchmarks.privacy.written import DEVELOPMENT, fill
from databuild.privacy import Anonymizer
from databuild.privacy.rules import Text
from databuild.privacy.secrets.prose import is_plain_prose
from databuild.privacy.secrets.scorer import find_secrets


def test_the_finders_see_no_secret_in_plain_prose():
    paths = [*DEVELOPMENT, Path(__file__).with_name("rules.txt")]
    lines = [line for path in paths for line in path.read_text("utf-8").splitlines()]
    wordy = [re.sub("«[^»]*»", "swordfish", line) for line in lines]
    texts = [fill(re.sub("[«»]", "", line), Random(0)).replace("¶", "\n") for line in lines + wordy]

    plain = list(filter(is_plain_prose, texts))

    assert len(plain) > 100
    assert [text for text in plain if list(find_secrets(Text(text)))] == []


def test_a_password_of_plain_letters_is_still_known_to_the_session():
    anonymizer = Anonymizer().knowing(["book a table for 2", "my password is swordfish"])

    assert anonymizer.clean(["try swordfish again"]).texts == ("try <PASSWORD_1> again",)
