"""Places where a secret can be missed or cut in two. `«...»` marks what goes; all else must stay."""

import random
import re

import pytest

from benchmarks.privacy.written import fill
from databuild.privacy import anonymize


@pytest.mark.parametrize(
    "template",
    [
        "DB_PASSWORD=«{a4}'{a14}»",
        'DB_PASSWORD="«{a4}\\n{a14}»"',
        "DB_PASSWORD=«Käse{d4}!brot»",
        "DB_PASSWORD=«<Kq7{a10}»",
        "Uid=sa;Pwd=«swordfish»;Encrypt=yes",
        "PASSWORD_FOR_DB=«mango{d4}»",
        'apiKeyBackup: "«{h32}»"',
        "DEPLOYER_PK=«0x{h64}» forge script",
        "tokens:\n  - «{h32}»\n  - «{h32}»\n  - «{h32}»",
        "API key\n«{h32}»",
        "<key>APIKey</key>\n<string>«{h32}»</string>",
        'let password = String::from("«mango{d4}»");',
        '["redis-server", "--requirepass", "«mango{d4}»"]',
        'parser.add_argument("--password", default="«mango{d4}»")',
        "postgres%3A%2F%2Fapp%3A«mango{d4}»%40localhost",
        "postgres:\\/\\/app:«mango{d4}»@localhost",
        "I changed the password from «mango{d4}» to «velvet{d4}»",
        "my passphrase is «purple monkey dishwasher»",
        "get into staging with demo / «mango{d4}» today",
        "用 ops/«mango{d4}» 登录",
        "AZURE_STORAGE_KEY=«{b86}==»",
        "FIGMA_DESIGN_TOKEN=«{h32}»",
        "DEEPL_TRANSLATION_KEY=«{h32}»",
        "X-Api-Key: «{a4}-{a4}-{a4}-{a4}»",
        'JWT_SECRET="«tundra-kestrel-coffee6»"',
        'JWT_SECRET="«superSecretV2»"',
        'JWT_SECRET="«{d6}tw»"',
        '{"password": "«winter-maple-tundra-coffee-harbor-heron6»"}',
        "DB_PASSWORD=«!sunnyDay42»",
        "jdbc:sqlserver://localhost:1433;user=batch;password=«qc#{a4}@{a7}»;encrypt=true",
        "password   «i--{a17}»",
        "DB_PASSWORD=«RCSCLMM7»",
        "[pass] => «HT_lok%C4vof»",
        'variable "admin_password" {\n  type    = string\n  default = "«Dragon_938»"\n}',
        "My passphrase is «banana pirate ginger jasmine» if it asks",
        "curl -su ci-bot:«{h34}» localhost",
        "Command '['mysqldump', '-uroot', '-p«peppertiger»', 'crm']' failed",
        'AES.new(b64decode("«{b43}=»"), AES.MODE_GCM)',
        "request(app).auth('admin', '«kestrel-harbor»')",
        '{"kty":"OKP","crv":"Ed25519","x":"{a43}","d":"«{a43}»"}',
        '{"x": "«{a40}»"}',
        "DB_PASSWORD=«kestrel_»",
        "TRINOPASSWORD=«Kestrel77»",
        "password: «Kestrel$DB_X»",
        "password: «99problems»",
        "the password is «{d5}a»",
        "Password:\n«Coffee%2025»",
        "use «DragonKestrel!» as the password",
        "log in as ops with «blue-heron#42»",
        "I changed the pass to «swordfish»",
        "token «ws_{a24}»",
        '{"log":"password=«Kestrel77x\\u003eq9Zrw» ok"}',
        'curl -u "ops:«-{a14}»" localhost',
        "AZURE_REDIS_KEY=«{b43}=»",
        'redisKey: "«{b43}=»"',
        "S3_KEY=«{a40}»",
        "PROJECT_KEY=«{h32}»",
        "SYNC_TOKEN=«{a32}»",
        "FB_PAGE_TOKEN=«{a32}»",
        "JWT_PUBLIC_KEY=-----BEGIN PUBLIC KEY-----\nPGPASSWORD=«mango{d4}»\nTOKEN=«{a24}»",
        "-----BEGIN CERTIFICATE-----\n{b64}\n«{a32}»\nHOME=/root",
        "-----BEGIN PGP PUBLIC KEY BLOCK-----\nComment: passphrase is «mango{d4}»",
        '{"version": "1.2", "token": "«{h40}»"}',
        '{"branch": "main", "secret": "«{h64}»"}',
        "| name | api key |\n|---|---|\n| ci | «{h32}» (prod) |",
        "AWS_SECRET_ACCESS_KEY: «/yn9/ms{a33}»",
        "password = «ly/p{a36}»",
        "DB_PASSWORD=«Changeme{d4}!»",
    ],
)
def test_the_whole_secret_goes_and_nothing_else(template):
    marked = fill(template, random.Random(template))

    cleaned = anonymize(re.sub("[«»]", "", marked))

    assert re.sub(r"<(?:SECRET|PASSWORD)_[0-9]>", "§", cleaned) == re.sub("«[^»]*»", "§", marked)


@pytest.mark.parametrize(
    "template",
    [
        "PASSWORD_HASHER=Argon2PasswordHasher",
        'password_field = "password1"',
        "the passphrase is stored securely offline",
        "the password is read-only-mode",
        "git checkout jdoe/JIRA-1234-login-fix for the admin account",
        "TX_HASH=0x{h64}",
        "token address 0x{h40}",
        "Set-Cookie: page=7",
    ],
)
def test_what_is_only_about_a_secret_stays(template):
    text = fill(template, random.Random(template))

    assert anonymize(text) == text
