"""Places where a credential stands without a name of its own: URLs, commands, headers and calls."""

import re
from collections.abc import Iterator

from databuild.privacy.rules import Rule, Text, apply
from databuild.privacy.secrets.shapes import is_plain_name, wordiness
from databuild.privacy.spans import Span

_STRING = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})')"""
_ARGUMENT = rf"(?:{_STRING}|(?!-)([!#-&(-_a-~]{{1,300}}+))"
_REST = r"(?= )(?:[^\n|;&]|\\\n){0,200}?"

_PLACES = (
    Rule(
        "url-password",
        "PASSWORD",
        "The password in a URL or a connection string.",
        # The password may hold @, / and #, so it runs to the last @ before the host.
        r""":\\?/\\?/[^\s:/"'\[]{0,100}:(?![0-9]{1,5}(?:/"""
        r"""|[?#;]\w+=))((?:(?!://)[^\s"'`]){1,300})@(?=[\w\[<$({/])"""
        r"|(?i:%3A%2F%2F[\w.-]{0,100}%3A([\w.%~!*-]{3,300}?)%40)"
        r"|(?<!\w)(?<!\w/)\w{1,40}[:/]([^\s:/]{3,100})@(?:tcp\(|unix\(|/|localhost|[\w.-]{1,100}:[0-9]{2,5}\b)"
        r"|(?:sqlplus|expdp|impdp|thin:) ?\w{1,40}/([^\s/]{3,100})@",
        "@|%3a%2f%2f",
    ),
    Rule(
        "url-token",
        "SECRET",
        "The part of a link that lets anyone use it: a webhook, an invitation, a shared file.",
        r"(?:hooks\.slack\.com/\w{1,20}|discord(?:app)?\.com/api/webhooks|hooks\.zapier\.com/hooks/catch"
        r"|\.office\.com/webhook\w{0,3})/([\w/@-]{12,400})|://([\w.~-]{16,200})@"
        r"|(?:infura\.io/v3|alchemy\.com/v2|hc-ping\.com|/with/key|/(?:web)?hooks?(?:/[a-z]{1,12})?"
        r"|/tokens?|/invite"
        r"|/reset(?:-password)?|/verify|/magic(?:-link)?|(?:docs"
        r"|drive)\.google\.com/[a-z/0-9]{0,40}?/(?:d(?:/e)?|folders)"
        r"|dropbox\.com/(?:s|scl/f[io])|1drv\.ms/\w/s|pan\.baidu\.com/s|discord\.gg|feishu\.cn/(?:docx"
        r"|wiki|sheets))"
        r"/([\w!-]{8,400}+)(?!\.\w)|[?&](?:code|ticket|appid|ak|key)=([\w%./+~=-]{16,2000})",
        "://|/hook|/webhook|/token|/invite|/reset|/verify|/magic|.com/|discord.gg|code=|ticket=|appid="
        "|ak=|key=",
        lambda value: wordiness(value) < 0.6 and not is_plain_name(value),
    ),
    Rule(
        "auth-header",
        "SECRET",
        "The credential in an Authorization header.",
        r"""(?:(?i:authorization\\?["'\]]{0,2} ?[:=,] ?\\?["'`]?[a-z0-9-]{3,16}|\bbearer)|\bBasic) {1,4}"""
        r"(?![a-z_]+=\\?[\"'])([\w.~+/=:|%!*-]{6,}+)(?<![.:])",
        "authorization|bearer |basic ",
        lambda value: not (value.rstrip(":*").isalpha() and value[1:].islower()),
    ),
    Rule(
        "password-flag",
        "PASSWORD",
        "The argument in which a known program takes a password.",
        rf"\b(?:(?:mysql\w{{0,8}}|mariadb[\w-]{{0,8}}|7z[az]?|unrar|rar){_REST} -p"
        r"|mysql\w{0,8}['\"],[^\n\]]{0,200}? ['\"]-p"
        rf"|(?:sshpass|login|mongo[a-z]{{0,7}}|cqlsh|twine|unlock-keychain){_REST} -p ?"
        rf"|(?:(?:redis|valkey)-cli{_REST} -a|(?:sqlcmd|bcp|zip|unzip|ipmitool|mosquitto_[ps]ub){_REST} -P"
        rf"|snmp[a-z]{{3,8}}{_REST} -[cAX]|ldap[a-z]{{3,6}}{_REST} -w|ssh-keygen{_REST} -[NP]"
        rf"|openssl{_REST} -[kK]"
        rf"|secret set{_REST} (?:-b|--body|--value)|signtool{_REST} /p|(?:snmp-server |r[ow])community"
        r"|(?:htpasswd -\w{0,4}b\w{0,4} \S{1,99}|rabbitmqctl (?:add_user|change_password)|net user"
        r"|wpa_passphrase)"
        r" \S{1,60}|alias set(?: \S{1,200}){3}|net use (?:[\w*]:? )?\\\\\S{1,200}(?: /\S{1,80})?+"
        rf"|ConvertTo-SecureString(?: -String)?|login \S{{1,100}}\s{{1,9}}password|IDENTIFIED BY"
        r"|(?i:(?:user|grant) [^\n]{1,200}? identified by|identified by(?= ['\"]))) "
        rf"|pass(?:in|out)? pass:){_ARGUMENT}",
        " -p|'-p|\"-p|-cli |snmp|ldap|ssh-keygen|openssl|secret set|signtool|community|htpasswd|rabbitmq"
        "|net use|wpa|alias set|securestring|machine |identified by| pass:",
        lines=3,
        reach=250,
    ),
    Rule(
        "user-and-password",
        "PASSWORD",
        "The password that follows a user name in a command or in a file of logins.",
        r"""(?<!\S)(?:-[uUa] ?|-[fsSLkiv]{1,5}u |--(?:proxy-)?(?:user|auth|creds)[ =])"""
        r"""["']?[\w.@\\<>${}-]{1,80}[:%,]"""
        r"""(?![0-9]{1,5}\b|//|-[\w-]*\}|root|docker|www-data)([!#-&(-_a-~]{3,300})"""
        r"""|/u(?:ser)?:\S{1,80} /p(?:assword)?:(\S{3,99})"""
        r"|(?<!\S)(?:-[uU]|--user(?:name)?)[ =]?\S{1,80} (?:-\w{1,12} \S{1,80} ){0,3}-[pPw] ?['\"]?"
        r"(?![0-9.:]+(?:/\w+)?(?!\S)|\w+=)(?=\S*[0-9!@#%^&*])([!#-&(-_a-~]{6,300})"
        r"|:(?:[356][34][03][26]|\*):[\w*-]{1,60}:[\w-]{1,60}:([!#-&(-_a-~]{4,100})",
        " -u| -a|curl |--user|--auth|--proxy|--creds|/p:|/password:|432:|6:|:*:",
    ),
    Rule(
        "piped-password",
        "PASSWORD",
        "What is fed to a program that reads a password or token from its input.",
        r"""\b(?:echo|printf) (?:-n )?["']?(?:\w{1,32}:)?([^\s"']{3,300})["']? ?\| ?"""
        r"(?:sudo -S|[^\n|;&]{0,200}?(?:chpasswd|-stdin|--with-token|secret (?:set|put|create)))"
        rf"|(?:-stdin|--with-token|sudo -S|secret set)[^\n<]{{0,100}}<<< ?{_ARGUMENT}",
        "sudo -s|chpasswd|-stdin|--with-token|secret ",
    ),
    Rule(
        "login-call",
        "PASSWORD",
        "The password in a call that logs in, or the key in a call that signs.",
        r"(?i:auth ?[=:] ?|auth|login|sign_?in|authenticate|credentials?|authentication|bind_s"
        r"|getconnection|ftp"
        r"|wifi\.begin|pw_set|jwt\.(?:sign|verify|encode|decode)|createhmac|hmac\.\w{0,6}digest|aes\.(?:en|de)crypt)\("
        rf"(?:(?:[^,(){{}}\n]{{1,200}}|\{{[^{{}}\n]{{0,200}}\}}), ?){{1,2}}?{_STRING}(?=\)|, ?[^\"' ])"
        rf"|(?i:pass(?:word|wd)[^\n]{{0,20}}?\.(?:fill|type|send_?keys)|hashpw|checkpw"
        rf"|bcrypt\.\w{{4,12}}|hmac\.new|[.:]auth(?=\([^,()]{{0,99}}\))|aes\.new(?:\([\w.]{{1,30}})?)\(b?{_STRING}"
        rf"|(?:mysqli?_connect|new (?:mysqli|Sequelize|PDO))\((?:[^,\n]{{1,200}}, ?){{2}}{_STRING}"
        rf"|{_STRING}\.toCharArray\(\)\)",
        "auth(|auth=|auth =|auth:|authenticat|login(|signin(|sign_in_|credential|_bind_s_"
        "|connection(|ftp(|wifi|_pw_set|jwt.|hmac|mysql|sequelize(|pdo(|tochararray"
        "|crypt|aes.new|pw(|.fill(|.type(|keys(",
    ),
)
_COOKIES = Rule(
    "cookie",
    "SECRET",
    "The value of a cookie.",
    r"""(?i:cookies?["']?: ?["']?|--cookie ["']?| -b ["'])([^\n]++)""",
    "cookie| -b ",
)
_COOKIE = re.compile(r"""=([^\s;"'=][^\s;"']{11,}+)""")


def find_places(text: Text) -> Iterator[Span]:
    yield from apply(_PLACES, text)
    for header in _COOKIES.matches(text):
        for cookie in _COOKIE.finditer(text.plain, *header.span(1)):
            yield _COOKIES.span(*cookie.span(1))
