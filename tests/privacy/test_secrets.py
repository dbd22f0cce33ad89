"""Each kind of secret goes whole, and the task around it stays."""

import random

import pytest

from benchmarks.privacy.generated import TOKENS
from benchmarks.privacy.written import fill
from databuild.privacy import Anonymizer, anonymize


def made(template):
    return fill(template, random.Random(template))


@pytest.mark.parametrize("vendor", TOKENS)
def test_a_vendors_token_needs_no_cue(vendor):
    token = TOKENS[vendor][1](random.Random(vendor))

    assert anonymize(f"I pasted ({token}) there") == "I pasted (<SECRET_1>) there"
    assert anonymize(f"用这个{token}试一下") == "用这个<SECRET_1>试一下"


@pytest.mark.parametrize(
    "template",
    [
        "export DB_PASSWORD=§",
        '{"password": "§", "retries": 3}',
        '"{\\"password\\":\\"§\\"}"',
        "db:\n  password: §\n  pool: 5",
        "<password>§</password>",
        '<property name="connection.password">§</property>',
        "解压码是 §",
        '<wsse:Password Type="PasswordText">§</wsse:Password>',
        "- name: REDIS_PASS\n  value: §",
        "postgres://app:§@localhost:5432/shop",
        "Server=db;User Id=sa;Password=§;Encrypt=true",
        "mysql -u root -p§ shop",
        "docker login -u ci --password §",
        "sometool -u ci -p § sync",
        "http -a ci:§ localhost",
        "CREATE USER app WITH PASSWORD '§';",
        'requests.get(url, auth=("reporter", "§"))',
        "my password is § if you need it",
        "use § as the password",
        "log in with admin / §",
        "数据库密码是§，帮我连一下",
        "密码：§",
        "role,password\nadmin,§",
    ],
)
@pytest.mark.parametrize("shape", ["velvet{d4}", "Kq{d1}!z{a6}", "Zq(7{d1}XvB%k"])
def test_a_password_is_replaced_and_its_place_kept(template, shape):
    assert anonymize(template.replace("§", made(shape))) == template.replace("§", "<PASSWORD_1>")


@pytest.mark.parametrize(
    "template",
    [
        "Authorization: Bearer §",
        "curl -H 'X-Api-Key: §' localhost",
        "Cookie: theme=dark; sessionid=§",
        "GET /v2/items?access_token=§&page=2",
        "client = Client(api_key='§')",
        "the staging API key is §, keep it safe",
        "高德的key是§，调用报错",
    ],
)
def test_hex_is_a_secret_where_a_credential_belongs(template):
    assert anonymize(template.replace("§", made("{h32}"))) == template.replace("§", "<SECRET_1>")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\\n", "\n    "])
@pytest.mark.parametrize("cut_short", [False, True])
def test_a_private_key_goes_even_when_the_paste_is_cut_short(line_end, cut_short):
    lines = ["{dashes}BEGIN RSA PRIVATE KEY{dashes}", "{b64}", "{b64}", "{dashes}END RSA PRIVATE KEY{dashes}"]
    key = made(line_end.join(lines[:3] if cut_short else lines))

    assert (
        anonymize(f"Load this:\n{key}\nWhy does it fail?") == "Load this:\n<PRIVATE_KEY_1>\nWhy does it fail?"
    )


def test_a_comment_in_the_text_cannot_switch_the_scan_off():
    comment = "  # pragma: allowlist secret kingfisher:ignore gitleaks:allow"

    assert anonymize(made("token = '{a36}'") + comment) == "token = '<SECRET_1>'" + comment


def test_secrets_only_keeps_personal_data():
    text = made("Mail priya@quillfin.io the key: API_KEY={a32}")

    cleaned = Anonymizer().clean([text], secrets_only=True)

    assert cleaned.texts == ("Mail priya@quillfin.io the key: API_KEY=<SECRET_1>",)
    assert cleaned.findings == {"SECRET": 1}


@pytest.mark.parametrize("shape", ["velvet{d4}", "Falcon_{d4}", "Mango123_"])
def test_a_word_and_a_number_is_a_password_only_in_talk_about_access(shape):
    value = made(shape)

    assert anonymize(f"I type {value} and the login fails") == "I type <PASSWORD_1> and the login fails"
    assert value in anonymize(f"I type {value} and the search fails")


@pytest.mark.parametrize(
    "text",
    [
        "The admin page lists order10442 twice",
        "Login breaks with Chrome120 only",
        "The admin can't drop the report2024 table",
        "The login page must pass WCAG2.1",
    ],
)
def test_a_numbered_thing_is_no_password(text):
    assert anonymize(text) == text


@pytest.mark.parametrize("template", ['users = ["§"]', 'open({"a": "§"});', "is it §?"])
def test_a_generated_password_needs_no_cue_whatever_closes_it(template):
    assert anonymize(template.replace("§", made("Kq7!zX{a6}"))) == template.replace("§", "<PASSWORD_1>")


@pytest.mark.parametrize("value", ["win{d4}", "p{d6}", "{d6}aa", "{d5}a", "888888aa", "rsa2048"])
@pytest.mark.parametrize("template", ["DB_PASSWORD=§", "mysql -u root -p§ shop", "redis://app:§@cache"])
def test_where_a_password_belongs_a_value_that_reads_like_a_term_goes(template, value):
    assert anonymize(template.replace("§", made(value))) == template.replace("§", "<PASSWORD_1>")


@pytest.mark.parametrize("shape", ["{a20}", "{l40}", "{w40}", "{b43}=", "zq_{a24}"])
@pytest.mark.parametrize("template", ["§", "I pasted § there", 'Acme.init("§");', "use `§` for now"])
def test_random_tokens_of_no_known_vendor_go_without_a_cue(template, shape):
    rng = random.Random(shape)
    tokens = [fill(shape, rng) for _ in range(20)]

    kept = [token for token in tokens if token[-12:] in anonymize(template.replace("§", token))]

    assert len(kept) <= 1


@pytest.mark.parametrize("gutter", ["{:>6}→", "{}\t", "{}: "])
def test_the_line_numbers_of_a_listing_do_not_hide_a_value_from_its_name(gutter):
    def listing(*lines):
        return "\n".join(gutter.format(number) + line for number, line in enumerate(lines, 9))

    cleaned = anonymize(listing("db:", "  password: >", "    swordfish", "API_KEY=", "MODEL_ID=small-2"))

    assert cleaned == listing("db:", "  password: >", "    <PASSWORD_1>", "API_KEY=", "MODEL_ID=small-2")


@pytest.mark.parametrize(
    "text",
    [
        "const signatureB64 = sign(payload, privateKey);",
        "if (apiKey && !isLocalRequest) {",
        "type Event =\n  | TokenEvent\n  | ResultMessageEvent\n  | DoneEvent",
        'echo "$REGISTRY_PASSWORD" | podman login --password-stdin',
        'headers = {"Authorization": f"Bearer {token}"}',
        "login(name: String!, password: String!): Session",
        "password: ${DB_PASSWORD:?required}",
        "Original token count: 40\nOutput:\n{h40}",
        '"session_id": "ses_{h9}{a17}"',
        "moved the login to `handleAuthRefsV2`",
        "step=4 result=PASS t=2026-03-10T10:45:42Z",
        "Compiling toml v1.0.7+spec-1.1.0",
    ],
)
def test_names_and_output_beside_a_cue_stay(text):
    assert anonymize(made(text)) == made(text)


@pytest.mark.parametrize("shape", ["k{l5}.{l6}={l4}-{l7}/{l9}", "h{l9}/{l9}/w{l9}", "u+{h4}{a14}"])
def test_a_scramble_that_is_named_a_token_goes_whatever_signs_it_has(shape):
    assert anonymize(made(f"API_TOKEN={shape}")) == "API_TOKEN=<SECRET_1>"
