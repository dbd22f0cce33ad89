"""What a word or a variable's name says about a value near it."""

import re
from functools import lru_cache

from databuild.privacy.secrets.shapes import PIECE
from databuild.privacy.spans import words

_OTHER_LANGUAGES = {
    "password": "密码 密碼 口令 解压码 提取码 访问码 パスワード 비밀번호 пароль Пароль contraseña Contraseña"
    " khẩu",
    "pin": "验证码 安全码 动态码 解锁码",
    "token": "密钥 秘钥 私钥 令牌 凭证 凭据 授权码 激活码 恢复码 トークン 토큰 токен",
    "login": "登录 登陆 账密",
    "user": "账号 帐号 账户 用户",
    "harmless": "提交 版本 编号 哈希 公钥",
    "linking": "是 为 成 は 는",
}
_FOREIGN = {word: role for role, listed in _OTHER_LANGUAGES.items() for word in listed.split()}
FOREIGN_SECRETS = "|".join(w for w, role in _FOREIGN.items() if role in ("password", "pin", "token"))
FOREIGN_LOGINS = "|".join(w for w, role in _FOREIGN.items() if role in ("login", "user"))
WORD = re.compile(rf"({'|'.join(_FOREIGN)}|(?:(?<![\w-])--?)?[A-Za-z_]\w*+(?:[.-]\w++)*+)", re.ASCII)

LINKING = words(
    "is was are s now still just to be as been has ist lautet es est it reads should set changed reset"
)
"""Words that join a name to its value in a sentence."""
WRAPPING = words(
    """value default defaultvalue string str byte bytes b r u n new from some char cdata field secretstr env
    string.from buffer.from encoding.utf8.getbytes optional android or get --value -string --body"""
)
"""Words that stand between a name and its value in code."""

_SUFFIX = (
    r"(?:_(?:[0-9]+|v_?[0-9]|new|old|prod|production|dev|staging|live|test|value|str|string|plain|raw|b_64"
    r"|base_64|base|hex|data|text|bytes|confirm|confirmation|backup|primary|secondary))*$"
)
_ROLES = {
    "harmless": r"(?:^|_)(?:(?:public|pub|publishable|site|cache|sort|foreign|partition|idempotency"
    r"|object|row|dedupe?|lock|i_18_n|issue|recv|socket|duplicate|flag|local_storage)_?keys?"
    r"|(?:existing|from)_secret|(?:public_key|^design|(?<!fb_)(?<!facebook_)page|next|continuation"
    r"|cancellation|eos|bos|pad|unk|mask|sep|cls|unexpected)_token)$",
    # `REDIS_KEY` mostly names an entry, and sometimes holds the credential. Only the value can tell.
    "ambiguous": r"(?:^|_)(?:(?:s_3|project|gpg|host|kms|redis)_?keys?|sync_token)$",
    "password": r"(?:(?<!^no)passw(?:or)?d|passw|passphrase|passcode|passwort|kennwort|wachtwoord|pass_word"
    r"|pswd|passwrod|pasword|^senha"
    r"|^passe|(?:_|db|store|key|ssh|require|admin|root|user|bind)(?<!proxy_)(?<!cgi_)(?:pass|pwd|pw)"
    rf"|(?:^|_)psk|^pw|masterauth|redis(?:cli)?_auth|wi_?fi_key){_SUFFIX}",
    "pass": r"^(?:pass|pwd|passwords)$",
    "pin": r"(?:^|(?<!led)(?<!gpio)(?<!button)_)(?:pin|puk|otp|cvv|cvc)(?:_code|_2)?$"
    r"|(?:fa|verification|security|time|sms|unlock|access|door|login|confirmation)_code$",
    "secret": rf"(?:secret|secret_key|passkey){_SUFFIX}",
    "token": r"(?:token|credentials?|authorization|cookie|secret_?id|sessid|jsessionid|(?:api|access"
    r"|priv(?:ate)?|signing"
    r"|(?:en|de)cryption|master|account|licen[cs]e|app|auth|client|shared|subscription|service|admin"
    r"|role|deploy"
    r"|write|ingest|hmac|aes|ssh|jwt|functions?|consumer|product|recovery|unseal)_?keys?(?:_id)?"
    r"|(?:^|_)(?:pat|jwt|bearer|[as]k|sas|creds|pepper|mnemonic|(?:otp|fa)_seed|(?:auth|recovery"
    r"|backup)_codes?))" + _SUFFIX,
    "session": r"(?:^|_)(?:session(?:_?id)?|sid)$",
    "key": rf"(?:(?:^|_|(?:valid|sign)[a-z]*)keys?|(?:^|api_|access_|auth_|valid_|allowed_)tokens"
    rf"|secrets|(?:^|_)(?:auth|salt|sig|signature|licen[cs]e|iv)){_SUFFIX}",
    "digest": r"(?:^|_)(?:sha[_0-9]*|md_5(?:_sum)?|h_1|hash(?:es|ed)?|digest|(?:check)?sum|commits?"
    r"|rev(?:ision|ert)?"
    r"|refs?|oid|version|tag|fingerprint|thumbprint|x_5_t|peer|integrity|etag|head|tree|blob|bisect|merge|checkout"
    r"|index|expected"
    r"|base_64|encoded|decode|release|branch)$",
    "id": r"(?:(?:^|_)(?:u?u?ids?|guid|[uc]lid|cuid|nanoid|ksuid|cid|kid|jti|tx|nonce|cursor|challenge"
    r"|state|etag"
    r"|request|trace|traceparent|correlation|job|build|run|order|ticket|pod|image|container|address"
    r"|boundary|accept"
    r"|document|video|file|dir|line|error|code|checkpoint|transaction|name|host|slug|model|class"
    r"|bucket)(?:_[0-9])?"
    r"|[a-z]{4}(?<!val)id)$",
    "about": r"(?:^|_)(?:passwords?|passwd|pwd|secrets?|tokens?|keys?|auth"
    r"|credentials?)_(?:\w+_)?(?:file|path|dir"
    r"|ur[il]|endpoint|arn|type|field|label|header|prefix|policy|pattern|regexp?|format|chars|alg[a-z]*"
    r"|scheme"
    r"|method|encod[a-z]+|encryption|hasher|mask|hint|prompt|text|message|length|len|min|max|reset"
    r"|input|manager"
    r"|alias|env|issuer|provider|count|ttl|timeout|expir[a-z]+|at|source|usage|limit|size|helper"
    r"|project)s?(?:_|$)",
    "qualified": r"(?:^|_)(?:password|passwd|pwd|pass|pw|secret|token|(?:api|access|private)_?key)(?:_|$)",
    "login": r"(?:^|_)(?:log(?:ged|ging|s)?_?(?:in|on|into)|get_in(?:to)?|sign(?:ed)?_?in|auth(?:enticat"
    r"|ori[sz])?[a-z]{0,4}(?<!or)"
    r"|unauthori[sz]ed|unlock(?:s|ed)?|protected|(?:en|de)crypt(?:ed)?|rotated?|sudo|wi_?fi|vault"
    r"|denied|leaked"
    r"|revoked?|expired|identified|superuser|basic|vpn|rdp)(?:_|$)",
    "user": r"(?:^|_)(?:user(?:_?name)?|u|root|admin(?:istrator)?|sa|account|guest|postgres|deploy|ubuntu)$",
    "client": r"connect|client|mysql|sequelize|pdo|smtp|imap|s?ftp|ldap|bind|hmac|jwt|aes|cipher|crypt"
    r"|fernet|wallet"
    r"|hashpw|checkpw|keyspec|keystore|credential|cookie|btoa|sdk|minio|oauth|char_array|get_bytes"
    r"|search$|^api$",
}
_ROLE_PATTERNS = [(role, re.compile(pattern)) for role, pattern in _ROLES.items()]
SECRET_ROLES = words("password pass pin secret token key qualified session")
ACCESS_ROLES = SECRET_ROLES | {"login", "user", "client"}
_LOG_IN = re.compile(r"(?:[Ll]og|[Ss]ign|[Gg]et)[a-z]{0,4} (?:in|me in)")


def speaks_of_access(text: str) -> bool:
    """Whether a whole word of `text`, or a phrase such as "log in", has to do with secrets or logging in."""
    return not ACCESS_ROLES.isdisjoint(map(role_of, WORD.findall(text))) or bool(_LOG_IN.search(text))


@lru_cache(maxsize=1 << 14)
def role_of(name: str) -> str:
    """What a word or variable of this name holds or speaks of: the first of `_ROLES` that fits, or ""."""
    if name in _FOREIGN or name.lower() in LINKING:
        return _FOREIGN.get(name, "linking")
    snake = "_".join(PIECE.findall(name[-80:])).lower()
    return next((role for role, pattern in _ROLE_PATTERNS if pattern.search(snake)), "")
