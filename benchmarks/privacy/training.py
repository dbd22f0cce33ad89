"""Training texts for the scorer: names, values and syntaxes in many combinations. They are model-written.

`§` is a name, `¤` a value and `¶` a line break. Whether a value is a secret follows from the lists that
its name and the value itself come from.
"""

import re
from collections.abc import Iterator
from random import Random

from benchmarks.privacy.varied import split_words


def _lines(text: str) -> list[str]:
    return [item.strip() for item in re.split(r"\n| ‖ ", text) if item.strip()]


QUOTED = _lines(r"""
    § = "¤" ‖ § = '¤' ‖ §="¤" ‖ "§": "¤", ‖ {"§":"¤"} ‖ §: '¤', ‖ §: "¤" ‖ '§' => '¤', ‖ const § = "¤";
    § := "¤" ‖ self.§ = "¤" ‖ config["§"] = "¤" ‖ Client(host=host, §="¤") ‖ §: str = "¤" ‖ String § = "¤";
    let §: &str = "¤"; ‖ os.getenv("§", "¤") ‖ settings.put("§", "¤"); ‖ env.§ || '¤'
    <add key="§" value="¤" /> ‖ <Server §="¤"/> ‖ {\"§\": \"¤\"} ‖ #define § "¤" ‖ if § == "¤": ‖ § = b"¤"
    var § = []byte("¤") ‖ export §='¤' ‖ --§ "¤" ‖ § '¤' ‖ {"name": "§", "value": "¤"}
    {'user': 'app', '§': '¤', 'port': 5432} ‖ § = "¤"  # staging ‖ §: `¤`
""")
BARE = _lines("""
    §= ¤ ‖ §=¤ ‖ export §=¤ ‖ §: ¤ ‖ db:¶  §: ¤¶  pool: 5 ‖ - §=¤ ‖ [main]¶§ = ¤¶timeout = 5 ‖ <§>¤</§>
    <§ type="Text">¤</§> ‖ ENV § ¤ ‖ tool sync --§ ¤ --verbose ‖ tool --§=¤ ‖ GET /v1/items?§=¤&page=2
    level=debug §=¤ retries=3 ‖ §=¤ make deploy ‖ - name: §¶  value: ¤ ‖ Host=db;§=¤;Timeout=5 ‖ app.§=¤
    variable "§" {¶  type = string¶  default = "¤"¶} ‖ Array (¶  [§] => ¤¶)
    variable "§" {¶  default = "¤"¶} ‖ block {¶    type basic¶    § ¤¶}
    | § | ¤ | ‖ HOST=db¶§=¤¶PORT=80 ‖ docker run -e §=¤ app
""")
CODE = _lines("""
    § = ¤ ‖ §: ¤, ‖ const § = ¤; ‖ connect(host, §=¤) ‖ § := ¤ ‖ self.§ = ¤ ‖ { §: ¤ } ‖ if § == ¤: ‖ §: ¤;
    f(§=¤, n=1) ‖ def run(§: ¤) -> None: ‖ "§": ¤, ‖ return § || ¤ ‖ func load(§ ¤) error { ‖ check(§, ¤)
""")
SAID = _lines("""
    the § is ¤ ‖ My § is ¤, can you check? ‖ Our staging § is "¤". ‖ § for the test box: ¤
    I changed the § to ¤ today ‖ use ¤ as the § ‖ ¤ is the § ‖ here's the §: ¤ ‖ with § ¤ it still fails
    The § (¤) was rejected ‖ §: ¤ if you need it ‖ the § they gave me is `¤` and it fails ‖ New §:¶¤
    it says § '¤' is wrong ‖ the § on that machine should be ¤ now ‖ The § expired. The new one is ¤
    I need the §, is it still ¤? ‖ try ¤ for the § ‖ I changed the § from ¤ to that ‖ § -> ¤ ‖ §是¤，帮我看看
    user preview, § ¤. ‖ remove my § ¤ from the history ‖ we share one § (¤) for the lab
    Use the following § to finish the setup:¶¶¤ ‖ The § is no different. It's still ¤.
    the § isn't empty, it's ¤
    A temporary § was made for this session: ¤ ‖ the § for the billing service in production is ¤.
    Got a fresh § from the admin page, ¤, please wire it in
""")
MENTIONED = _lines("""
    the § on ¤ has expired ‖ Rotate the § for ¤ tonight ‖ ¤ rejects my § ‖ the § check broke in ¤
    why does ¤ log the §? ‖ Move the § from ¤ to the vault ‖ § validation fails since ¤
    I can't find the § of ¤ ‖ ¤ needs a new § ‖ The § is fine. Now deploy ¤ ‖ Update the § docs and close ¤
    § missing¶restarting ¤ ‖ the ¤ job can't read the §
""")
LOGINS = _lines("""
    with ¤ the login is refused ‖ I entered ¤ but sign in fails ‖ ¤ gets me into the admin account
    log in as § with ¤ ‖ sign in using § / ¤ ‖ login: §/¤ ‖ §:¤ works on the admin page ‖ creds: § ¤
    user § and ¤ should log you in ‖ you can get in with § and ¤ ‖ the § account takes ¤ ‖ username §, then ¤
    I typed ¤ and the login failed ‖ 用 § / ¤ 登录 ‖ it's protected with ¤ ‖ try ¤ to unlock it
    can't authenticate with ¤ any more ‖ rotated it to ¤ for § ‖ 账号 §，¤ ‖ connect("db", "§", "¤")
    new Client('§', '¤') ‖ smtp.connect(host, 25, "§", "¤") ‖ auth=("§", "¤") ‖ credentials = ["§", "¤"]
    tool -u § -p ¤ ‖ tool --user § -w ¤ ‖ Database(url, "§", "¤") ‖ DB->connect($dsn, "§", "¤");
    encrypt(data, "¤") ‖ the wifi is ¤
    GRAPH_AUTH=§/¤ ‖ when it asks for the vault password type ¤
    they gave me ¤ to get into the router ‖ the test box takes § / ¤, can you look? ‖ 服务器 §/¤ 看一下
    stats auth §:¤
    sudo takes ¤ ‖ the vault opens with ¤ ‖ "secrets": "¤" ‖ get in with § / ¤ today
""")
USERS = split_words("""
    admin root deploy ops svc-sync demo qa@example.com backup reporter
""")
NEAR_LOGINS = _lines("""
    log in to ¤ as § ‖ § can't sign in on ¤ ‖ login fails with ¤ for § ‖ login is slow with ¤
    the admin page of ¤ is slow
    ¤ denied the login ‖ connect to ¤ and run it as § ‖ user ¤ is locked out ‖ connect("¤", "§")
    the auth tests fail on ¤ ‖ account ¤ was suspended ‖ unlock ¤ after the backup ‖ client for ¤ times out
    auth: ¤ returned 401 ‖ rotate the logs of ¤ ‖ ¤ needs root ‖ 登录 ¤ 看一下 ‖ --- PASS: ¤ (0.02s)
    pass ¤ to the script ‖ the tests pass on ¤ ‖ secret/¤ created ‖ session ¤ has expired ‖ user=§ host=¤
""")
NUMBERED = split_words("""
    Mistral-Small-{d1}.{d1}-{d2}B-Chat Phi-{d1}.5-mini-instruct app.auth.oauth2 notes-react-{d1}
    nvme{d1}n{d1}p{d1} enp{d1}s{d2}f{d1} cp3{d2}-abi3 Linux-node-{h64} c{d1}gn.{d1}xl k8s-{l5} py3{d2}
    {N} {N} {N} {N} {N} Chrome{d3} Ubuntu{d2} iOS{d2} ERR_{d4} E{d5} ORA-{d5} Issue#{d4} PROJ-{d4}
    TestLogin_V{d1} libssl{d1} batch{d4} Invoice#{d4} curve25519-sha256 Debian{d2} RTX{d4} m5.{d1}xlarge
    api-{h10}-{l5} v2-deps-{h8} Int{d2}Array X{d3}Certificate {U3}{d4}{U2} jdoe{d2} build_{h7}
    TLS_AES_{d3}_GCM
    Qwen{d1}-{d1}.{d1}B-Q8_0 runner-{d1}vcpu-ubuntu-2404 duration-{d1}00 {h6} model{d1}-{d2}B-A3B-Instruct
""")
PLACED_IDS = _lines("""
    /var/cache/app/¤/data ‖ /tmp/¤ ‖ https://example.com/items/¤ ‖ GET /api/v1/orders/¤ 200
    s3://logs/2024/¤/part ‖ store/¤-zlib ‖ Job ¤ finished in 3s ‖ the request ¤ was slow ‖ order ¤ is stuck
    deleted document ¤ ‖ container ¤ exited ‖ see run ¤ ‖ login failed, request ¤ ‖ token refresh for job ¤
    password reset for user id ¤ ‖ id ¤ has no key ‖ ¤ is the trace id
""")
FOLDERS = _lines("""
    /nix/store/¤/lib ‖ ~/Library/Caches/Build/¤/Logs ‖ .cache/backup/¤ ‖ /tmp/agent/tasks/¤
    wrote dist/assets/¤ ‖ Closed issue ¤/docs#12 ‖ https://github.com/¤/docs
    https://store.example.com/detail/¤?ref=readme
""")
SESSIONS = _lines("""
    "session_id": "¤", ‖ {'sessionID': '¤'} ‖ Agent-Session: ¤ ‖ started session: ¤ ‖ token address ¤
    the old key stays |¶| 5 | `¤` | open | ‖ PUT /api/workflows/¤ 200 ‖ auth fix¶Related task: ¤
""")
OBJECT_IDS = split_words(
    "cus_{a14} pi_{a24} chatcmpl-{a29} toolu_01{a22} call_{a24} req_{a16} sha512-{b86}== i-0{h16} "
    "_ZN{d1}core{a20}"
)
COMMITS = _lines("""
    the key fix is in ¤ ‖ auth broke in ¤ ‖ revert ¤, it leaked a token ‖ ¤ Fix the token refresh
    ¤  keys.tar ‖ pin it to ¤ ‖ the commit with the secret is ¤ ‖ assert digest(key) == "¤"
    git show ¤ -- auth.py ‖ login is slow since ¤ ‖ expected = "¤"
""")
UNNAMED = _lines("""
    try this one: ¤ ‖ ¤ ‖ I pasted ¤ and it fails ‖ here you go¶¤ ‖ why is ¤ rejected? ‖ Service("¤")
    it printed "¤" at start ‖ VENDOR=¤ ‖ X=¤ ./run.sh ‖ data:¶  url: ¤ ‖ tool init ¤ ‖ use `¤` for now
    open({"a": "¤"}); ‖ items = ["¤"] ‖ https://api.example.com/v2/¤/send
""")
SETTINGS = _lines("""
    VENDOR_GLOBAL=¤ ‖ export DEPLOYER=¤ ‖ tool auth ¤ ‖ tool login ¤ ‖ Client("app", "¤")
    tracker.login(key="¤") ‖ scanner -Dscan.login=¤ ‖ 地图的 key 用 ¤ 这个 ‖ Signer(key=b"¤")
    /socket?auth=¤&v=2
    Metrics app key ¤ - pull the numbers ‖ # token for the test bot ¤ ‖ put ¤ in WEATHER_API_KEY
    secrets:¶  mailer: ¤ ‖ the key is below¶¶¤ ‖ new token¶¤ ‖ I get 401 with ¤, is it revoked?
""")
PHRASES = _lines("""
    PASSPHRASE='¤' ‖ the password is "¤" ‖ my passphrase is ¤ ‖ password: "¤" ‖ secret: '¤',
    --passphrase "¤" ‖ The passphrase for the signing key is "¤"
""")
PLACES = _lines("""
    redis://§:¤@cache:6379 ‖ mysql -u § -p¤ shop ‖ sshpass -p ¤ ssh db ‖ curl -u §:¤ localhost
    echo ¤ | sudo -S ls ‖ 提取码：¤
""")
CALLED_PASSWORD = _lines("""
    connect(user="§", password="¤") ‖ {user: '§', pwd: '¤'} ‖ password = '¤' ‖ "password": "¤" ‖ DB_PASS=¤
    login: §¶pass: ¤ ‖ I changed the pass to ¤ ‖ set the password to ¤
""")
PINS = _lines("cvv=¤ ‖ the PIN is ¤ ‖ otp: ¤ ‖ my verification code is ¤ ‖ 验证码是¤")
SUMS = _lines(
    "example.org/jwt v1.2.0 h1:¤ ‖ host key SHA256:¤ ‖ signed by key sha256:¤ ‖ auth v2.0.1/go.mod h1:¤"
)
BESIDE_CODE = _lines("""
    const ¤ = sign(data, §); ‖ if (§ && ¤) { ‖ await encrypt({I}, ¤); ‖ §,¶  ¤, ‖ login(§, ¤)
    return { §: ¤, {I}: true }; ‖ §: ¤, ‖ ¤: §, ‖ §  string¶¤  int ‖ {I} := auth.New(§, ¤)
    import { §, ¤ } from './auth';
    // Needs the §.¶func ¤(ctx Context) error { ‖ client.connect(¤); ‖ - Add `¤` and check the §
    pass it to `¤`
    `¤` now reads the § ‖ | § | `¤` | required | ‖ added `§` to `¤` ‖ --- PASS: ¤ (0.01s)
    the login calls `¤` first
""")
BESIDE_OUTPUT = _lines("""
    Original token count: 120¶Output:¶¤ ‖ ¤ fix(auth): rotate the § ‖ {h7} feat: add login¶¤
    [feat/api-keys ¤] docs
    checks pass¶¤ ‖ keyboard: ¤ ‖ ¤¶{h7} chore: move the § ‖ runs-on: ¤¶with: ¶  §: read
    ¤ origin/auth ‖ branch ¤
    [Sync] Session activity¶Created task ¤ for it ‖ "Action": ["vault:GetSecretValue", "¤"]
    set to the key in secret '¤'
    Error: secret "¤" not found ‖ total=90 pass={d3} fail=3 ¤
    second pass: remove ¤ ‖ auth fix¶---status---¶¤ ‖ 4. Creating database: ¤
    signHeader: z.string().default("¤"),
    web  Running  <none>  ¤
    connecting...¶created ¤ ‖ /srv/auth/¤/out.json ‖ const user = await createUser(url, "¤");
    name: '¤',¶§: null,
    expect(auth.logout).toHaveBeenCalledWith('¤'); ‖ assert "¤" in result["keys"] ‖ | root vault | ¤ | yes |
    accountId ?? '¤' ‖ check(t, "¤", got) ‖ "¤", ‖ status=PASS target=¤ ‖ § refreshed¶¶queued: ¤
    see `¤` for the login
""")
NAMES = {
    "password": "password passwd db_password admin_pass auth_pass smtp_pwd root_password passphrase "
    "keystore_password db_pw pwd pass",
    "secret": "secret client_secret jwt_secret secret_key app_secret webhook_secret session_secret",
    "token": "token api_key access_token auth_token api_token private_key encryption_key bot_token "
    "access_key",
    "key": "key",
    "vendor key": "maps_key recent_key stripe_key vendor_key openai_key",
    "ambiguous": "redis_key s3_key kms_key project_key host_key gpg_key sync_token",
    "about": """password_field token_type secret_name key_name password_policy token_url_prefix auth_method
        key_alias secret_ref cache_key sort_key object_key token_label session_id""",
    "id": "id request_id user_id trace_id client_id job_id document_id nonce cursor public_key "
    "next_page_token",
    "public": "public_key pubkey site_key publishable_key idempotency_key next_token page_token cursor nonce",
    "digest": "sha commit hash checksum digest etag revision fingerprint content_hash",
    "other": "name host database region title label target value branch queue result status data item",
}
SPOKEN = {
    "password": ["password", "password", "pw", "passphrase", "admin password", "db password", "pwd"],
    "token": [
        "token",
        "API key",
        "access token",
        "secret",
        "client secret",
        "key",
        "auth token",
        "credential",
    ],
    "id": [
        "id",
        "request id",
        "trace ID",
        "commit",
        "hash",
        "checksum",
        "public key",
        "session id",
        "digest",
    ],
}
LABELS = split_words("""
    db_password userPassword API_KEY access_token x-api-key test-token fake-secret mock_api_key
    invalid-token test-key-123 colors.blue.500 notes-app-2 app.auth.token reset-password
    client_secret_basic wrong-password test_token_1
""")
MESSAGES = [
    "Enter your password",
    "Token is required",
    "must be at least 8 characters",
    "Invalid API key",
    "Reset your password?",
    "Show password",
]
EXPRESSIONS = split_words("""
    newPassword hashed_password form.password cfg.APIKey Uint8Array SecretStr CryptoKey password2 rawToken
    self._secret apiKeyV2 ed25519.PrivateKey stored candidate args.token DEFAULT_KEY tokenV1 Buffer value1
""")
DESCRIPTIONS = split_words("""
    fields rules psql here defence-in-depth write-only-field single-use-only one-time-only not-for-production
    wrong expired missing encrypted incorrect weak rotated unchanged case-sensitive read-only stored checked
    sent kept shown shared longer optional base64-encoded auto-generated blank invalid stale mandatory
    visible plaintext hardcoded different
""")
DIGESTS = ["{h40}", "{h64}", "{h32}", "{h7}", "{h12}", "{b43}=", "{uuid}"]
PASSWORDS = ["«{P}»"] * 6 + [
    "«{W}»",
    "«{W}»",
    "«{W}»",
    "«{W}{W}»",
    "«{W}-{W}-{W}»",
    "«{d6}»",
    "«{a8}»",
    "«{U7}{d1}»",
    "«{W}-{W}-{W}-{W}{d1}»",
    "«{W}-{W}-{W}-{W}-{W}-{W}{d1}»",
    "«!{W}Day{d2}»",
    "«{d6}ab»",
    "«p{d6}»",
    "«{d5}a»",
    "«{T}»",
    "«{W}{d1}»",
]
CHOSEN = [
    "«{W}-{W}-{W}{d1}»",
    "«{W}-{W}-{W}-{W}-{W}{d1}»",
    "«{W}_signing_secret_v{d1}»",
    "«super{W}V2»",
    "«{d6}ab»",
]
VALUES = {
    "password": [*PASSWORDS, "{L}"],
    "secret": ["«{T}»"] * 4 + ["«{P}»"] * 3 + ["«{W}-{W}-{W}»", "«{W}{W}»", "{L}", *CHOSEN],
    "token": ["«{T}»"] * 8
    + ["«k{l5}.{l6}={l4}-{l7}/{l9}»"]
    + ["«{P}»"] * 2
    + CHOSEN[:2]
    + ["{L}", "{L}", "{d4}", "{d6}"],
    "key": [
        "«{a32}»",
        "«{h32}»",
        "«{b43}=»",
        "«{l24}»",
        "«{h64}»",
        "{N}",
        "{S}",
        "{L}",
        "{W}",
        "{h8}",
        "Linux-node-{h64}",
        "v1-deps-{h40}",
        "{uuid}",
    ],
    "vendor key": ["«{T}»", "«{T}»", "«{T}»", "«{P}»", "{N}", "{L}", "{S}", "{S}", "{I}"],
    "ambiguous": ["«{a32}»", "«{b43}=»", "«{b40}»", "«{h32}»", "«{h64}»", "{N}", "{S}", "{uuid}", "{h12}"],
    "about": ["{N}", "{N}", "{L}", "{uuid}", "{W}{d2}"],
    "id": ["{R}", "{R}", "{R}", "{N}", "{a24}"],
    "public": ["{T}", "{b43}=", "{b30}==", "{w60}", "{a40}"],
    "digest": DIGESTS,
    "other": ["{N}", "{N}", "{uuid}", "{h40}", "{h12}", "{W}{d2}", "«{a40}»", "«{a32}»", "{a10}"],
}


def _spelled(rng: Random, name: str) -> str:
    first, *rest = name.split("_")
    camel = first + "".join(map(str.title, rest))
    return rng.choice([name, name, name.upper(), camel, camel[0].upper() + camel[1:], name.replace("_", "-")])


def _draw(rng: Random) -> tuple[str, str, str]:
    """A syntax, a name and a value."""
    if rng.random() < 0.15:
        name = _spelled(rng, rng.choice(NAMES[rng.choice(["password", "secret", "token", "key"])].split()))
        if rng.random() < 0.5:
            return rng.choice(BESIDE_CODE), name.replace("-", "_"), "{I}"
        outputs = ["{S}", "{S}", "{S}", "{I}", "{N}", "{h40}", "{h40}", "{h7}", "{h9}", "{uuid}"]
        return rng.choice(BESIDE_OUTPUT), name, rng.choice(outputs)
    if rng.random() < 0.4:
        syntaxes, values = rng.choice(
            [
                (LOGINS, ["«{P}»"] * 5 + ["«Big{W}!»", "«{W}-{W}#{d2}»", "«Hot{W}%{d2}»"]),
                (LOGINS, ["«{P}»", "«{W}{d4}»"]),
                (NEAR_LOGINS, NUMBERED),
                (NEAR_LOGINS + MENTIONED, NUMBERED),
                (PLACED_IDS, ["{R}"]),
                (FOLDERS, ["{R}", "{l32}-zlib-1.3", "Shop-{l28}", "{l32}.dat", "chunk-{U8}.js.map", "{a24}"]),
                (SESSIONS, ["ses_{h9}{a17}", "{uuid}", "PRRT_kwDO{a12}", "0x{h40}"]),
                (PLACES, PASSWORDS),
                (CALLED_PASSWORD, ["«{W}»"]),
                (PINS, ["«{d3}»", "«{d4}»", "«{d6}»"]) if rng.random() < 0.5 else (SUMS, ["{b43}=", "{b43}"]),
                (SETTINGS, ["«{h32}»", "«{h40}»", "«0x{h64}»", "«{T}»"]),
                (SETTINGS, ["«{h32}»", "«{h40}»", "«{uuid}»", "«{T}»"]),
                (LOGINS, ["«{P}»"]),
                (
                    PHRASES,
                    ["«{W} {W} {W}»", "«{W} {W} on {W}»", "«{W} {W} {W} {W}»", "«{W} {W} {d2}»", "«{W} {W}»"],
                ),
                (PLACED_IDS + UNNAMED, OBJECT_IDS + NUMBERED),
                (COMMITS, ["{h40}", "{h32}", "{h40}", "{h64}", "{h7}", "{h12}"]),
                (
                    UNNAMED,
                    ["«{a32}»", "«{a24}»", "«{b43}=»", "«{b40}»", "«k{w40}q»", "«tok_{l24}»", "«{l40}»"],
                ),
                (UNNAMED, ["«zv_{a24}»", "«{W}_{a32}»", "«{a4}_{a15}»", "«q{w30}x»", "«{W}-{a20}»"]),
                (
                    ["¤", "here:¶¤", "try¶¤¶thanks"],
                    ["«{b43}=»", "«{b43}=»", "«{a20}»", "«{l40}»", "«q{w38}x»"],
                ),
                (UNNAMED, ["«Kq{d1}!{a8}»", "«{a4}#{d1}{a4}Z%{a3}»"]),
            ]
        )
        syntax = rng.choice(syntaxes)
        return syntax, rng.choice(SPOKEN["password"] if syntax in MENTIONED else USERS), rng.choice(values)
    style = rng.random()
    if style < 0.55:
        role = rng.choice([*NAMES, "password", "token"])
        value = rng.choice(VALUES[role]).replace("{L}", rng.choice(LABELS))
        return rng.choice(QUOTED + BARE), _spelled(rng, rng.choice(NAMES[role].split())), value
    name = _spelled(rng, rng.choice(NAMES[rng.choice(["password", "secret", "token", "key"])].split()))
    if style < 0.65:
        return rng.choice(CODE), name.replace("-", "_"), rng.choice([rng.choice(EXPRESSIONS), "{I}"])
    if style < 0.68:
        return rng.choice(QUOTED), name, rng.choice(MESSAGES)
    role = rng.choice(["password", "token"])
    if style < 0.85:
        values = [*["«{P}»"] * 8, "«{T}»", "«{W}{W}»", "«{W}{d1}»", "«{W}-{W}-{W}»", "«Big{W}!»"]
        values = values if role == "password" else ["«{T}»"]
        return rng.choice(SAID), rng.choice(SPOKEN[role]), rng.choice(values)
    if style < 0.89:
        return rng.choice(SAID), rng.choice(SPOKEN["id"]), rng.choice(["{R}", *DIGESTS])
    if style < 0.93:
        return (
            rng.choice(
                [
                    "the § is ¤",
                    "the § is ¤",
                    "look at the § ¤",
                    "§= ¤ -h db",
                    "| § | ¤ | no |",
                    "My § is ¤, why?",
                    "The § was ¤.",
                    "the § is ¤ in the database",
                ]
            ),
            rng.choice(SPOKEN[role]),
            rng.choice(DESCRIPTIONS),
        )
    return (
        rng.choice(MENTIONED),
        rng.choice(SPOKEN[role]),
        rng.choice([*NUMBERED, "{h7}", *["{S}", "{I}"] * 4]),
    )


def combinations(rng: Random, count: int) -> Iterator[str]:
    """Templates in the form of the written cases. Some have neighbours, whose cues must not count."""
    for _ in range(count):
        drawn = [_draw(rng) for _ in range(rng.choice([1, 1, 1, 2, 3]))]
        parts = [syntax.replace("§", name).replace("¤", value) for syntax, name, value in drawn]
        yield rng.choice(["¶", "¶", "¶", " "]).join(parts)
