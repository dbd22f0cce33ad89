"""Where someone works: internal hosts, tenants of hosted services, private repositories."""

import re
from collections.abc import Iterator

from databuild.privacy.lexicon import is_distinctive, is_ordinary, listed
from databuild.privacy.rules import Rule, Text, apply
from databuild.privacy.spans import Span, words

EXAMPLE_DOMAIN = re.compile(
    r"(?:^|\.)(?:example(?:\.[a-z.]{2,6})?|test|invalid|localhost|(?:your|my)-?(?:domain|company|site|app"
    r"|org)\.\w+|(?:domain|test|foo|bar|my)\.(?:com|org))$"
)
_PRIVATE_ZONES = words(
    "internal corp lan intranet intra local localdomain private priv home consul office ad prod arpa"
)
_CLEAR_ZONES = words("corp lan intranet intra")
_PRIVATE_LABELS = words("internal corp intranet intra int inner lan vpn private office ad")
_COMPANY_SERVICES = words(
    "jira confluence jenkins gitlab git gerrit grafana kibana vault artifactory nexus harbor bastion sso "
    "staging stg uat preprod prod argocd"
)
# Public projects have hosts with these labels too, so they count only under a domain that we don't know.
_MACHINE_ROLES = words(
    "db sql sqlprod mysql pg postgres redis mongo kafka ldap registry sonar tools k8s node worker srv vm nas "
    "dc admin qa "
    "sandbox preview backoffice erp crm oa"
)
_PUBLIC_ZONES = words("com net org io co cn dev cloud ai app tech de uk fr jp eu us in xyz")
_DOTTED = Rule(
    "private-host",
    "HOST",
    "A host inside a company, or a company's tenant at a hosted service.",
    r"(?<![\w.-])(?:[a-z0-9_-]{1,63}+\.){1,10}[a-z]{2,24}+(?![\w(-]|\.\w)",
    "|".join(f".{zone}" for zone in sorted(_PRIVATE_ZONES | _PUBLIC_ZONES)),
    reads="lower",
)
_TENANT = re.compile(
    r"(.+?)\.(?:atlassian\.net|slack\.com|okta\.com|sharepoint\.com|service-now\.com|zendesk\.com|feishu\.cn"
    r"|ts\.net|jfrog\.io"
    r"|(?:[a-z0-9-]+\.)?(?:rds|cache|elb|es|redshift)\.(?:amazonaws|aliyuncs)\.com|mongodb\.net|supabase\.co"
    r"|snowflakecomputing\.com"
    r"|database\.windows\.net|(?:openai|database)\.azure\.com|azurecr\.io|ngrok(?:-free)?\.(?:io|app|dev)"
    r"|my\.salesforce\.com|auth0\.com)$"
)
_WELL_KNOWN_HOST = re.compile(
    r"(?:docker|containers|minikube|google|lima|orb)\.internal$"
    r"|^(?:[\w-]+\.)?(?:default\.|kube-system\.)?(?:svc\.)?cluster\.local$"
    r"|^localhost\.|^(?:www|api|app|hooks|docs|files|developer|status|support)\.[\w-]+\.(?:com|org|io|net)$"
    r"|\.(?:kernel|gnome|freedesktop|apache|gnu|debian|github|gitlab|google|postgresql|mozilla|python"
    r"|atlassian|hashicorp)\.\w+$"
)
_CODE_OWNERS = words(
    "self this jdk sun java javax com org io net android kotlin scala os sys env settings config threading "
    "window import torch tf np"
)
_NETWORK_CUE = re.compile(
    r"(?://|@|\b(?:host(?:name)?|server|ssh|ping|curl|resolve|enotfound|lookup|dial|connect(?:ing)? to|reach"
    r"|-h)\W{1,4})$"
)

_REMOTES = (
    Rule(
        "ssh-remote",
        "REPO",
        "A repository in an SSH remote, unless its owner is a well-known publisher.",
        r"(?<![\w.-])(?:(?:git|hg|org-[0-9]{1,12})@|(?:To|From) (?=[\w.-]{1,100}:[A-Za-z][\w-]{0,60}/))"
        r"(?P<host>[\w.-]{1,100})(?::[0-9]{2,5}/|[:/])(?P<repo>[\w~.-]{1,100}(?:/[\w.-]{1,100}){0,5})",
        "git@|hg@|_org_0|.git|.com:|.org:|.io:|.net:|.cn:|.dev:|.internal:",
    ),
    Rule(
        "clone-url",
        "REPO",
        "A repository in a clone URL, unless its owner is a well-known publisher.",
        r"(?:https?|ssh|git)://(?:[^\s/@]{1,200}@)?(?P<host>[\w.-]{1,100})(?::[0-9]{2,5})?/"
        r"(?P<repo>[\w~.-]{1,100}(?:/[\w.-]{1,100}){0,5}?)(?:\.git\b|/-/|/_git/[\w.-]{1,100})",
        ".git|/-/|git/",
    ),
    Rule(
        "named-repo",
        "REPO",
        "A repository that is called a remote, or ours.",
        r"(?i:\borigin|\bgh repo (?:clone|view|fork)|\s--repo|\bremote(?: add \w{1,20})?"
        r"|(?:private|internal|our|my|company) (?:repo|repository|monorepo)(?: is)?(?: at)?|私有仓库"
        r"|内部仓库|我们的仓库)[\s:是在]{1,4}"
        r"(?:(?:https://)?(?P<host>[\w-]{1,60}\.[\w.-]{2,60})/)?(?P<repo>[\w-]{2,100}/[\w.-]{2,100})(?(host)"
        r"|(?<!/main)(?<!/master))",
        "_origin_|_remote_|gh repo|--repo|e repo|l repo|r repo|y repo| monorepo|仓库",
    ),
)
_FORGES = words(
    "github.com gitlab.com bitbucket.org gitee.com codeberg.org ssh.dev.azure.com dev.azure.com git.sr.ht "
    "huggingface.co"
)
_LABELLED = (
    Rule(
        "aws-account",
        "ACCOUNT",
        "The number of an AWS account.",
        r"\barn:aws[\w-]{0,8}:[\w-]{1,40}:[\w-]{0,24}:([0-9]{12})\b|\b([0-9]{12})\.dkr\.ecr\.",
        "arn:aws|.dkr.",
        lambda value: value != "123456789012" and len(set(value)) > 3,
    ),
    Rule(
        "file-server",
        "HOST",
        "The server in the path of a Windows share.",
        r"(?<![\w\\])\\\\(?!wsl|localhost|server\\)([A-Za-z][\w-]{2,40})\\[A-Za-z]{2}",
        "\\\\",
        lambda value: re.search("[0-9-]", value) and not re.match("[xuU][0-9a-fA-F]{2}", value),
        reads="raw",
    ),
    Rule(
        "computer-name",
        "HOST",
        "The name that Windows or macOS gives a personal computer.",
        r"\b(?:(?:DESKTOP|LAPTOP)-[A-Z0-9]{7,8}|[A-Za-z]{2,20}-(?:MacBook|MBP|iMac|Mac-mini)(?:-Pro"
        r"|-Air)?)\b",
        "top-|-mac|-imac|-mbp",
    ),
)


def find_hosts(text: Text) -> Iterator[Span]:
    yield from apply(_LABELLED, text)
    yield from _remotes(text)
    for match in _DOTTED.matches(text):
        if length := _private_length(match[0], text.before(match.start(), 20), text.after(match.end(), 3)):
            yield _DOTTED.span(match.start(), match.start() + length)


def _remotes(text: Text) -> Iterator[Span]:
    for rule in _REMOTES:
        for remote in rule.matches(text):
            host, repo = (remote["host"] or "").lower(), remote["repo"].rstrip(".").removesuffix(".git")
            owner = repo.partition("/")[0].lower()
            if (owner in listed("publishers") and host in ("", *_FORGES)) or EXAMPLE_DOMAIN.search(host):
                continue
            if not host and (is_ordinary(owner) or "repo" not in remote[0].lower()):
                continue
            if host and host not in _FORGES:
                if _WELL_KNOWN_HOST.search(host):
                    continue
                yield Span(*remote.span("host"), "HOST", rule.name)
            yield rule.span(remote.start("repo"), remote.start("repo") + len(repo))


def _is_company_host(labels: list[str], before: str) -> bool:
    """Under a public domain, a host is told by its labels, or by someone logging in to it."""
    inner = {part for label in labels[:-2] for part in re.split(r"[-0-9]+", label)}
    if inner & (_PRIVATE_LABELS | _COMPANY_SERVICES):
        return True
    domain = labels[-2]
    if labels[-1] == "org" or len(domain) < 4 or domain in listed("publishers") or not is_distinctive(domain):
        return False
    return bool(inner & _MACHINE_ROLES or (inner and re.search(r"\b(?:hostname|ssh) $", before)))


def _private_length(host: str, before: str, after: str) -> int:
    """How much of a dotted name is private: all of an internal host, or the tenant of a hosted service."""
    labels = host.split(".")
    zone = labels[-1]
    if zone not in _PRIVATE_ZONES and zone not in _PUBLIC_ZONES:
        return 0
    if tenant := _TENANT.match(host):
        return 0 if is_ordinary(tenant[1]) or re.match("your|my|www$", host) else tenant.end(1)
    if labels[0] in _CODE_OWNERS or _WELL_KNOWN_HOST.search(host) or EXAMPLE_DOMAIN.search(host):
        return 0
    if zone in _PUBLIC_ZONES:
        return len(host) if _is_company_host(labels, before) else 0
    if zone == "arpa":
        return len(host) if labels[-2] == "home" else 0
    # `.env.local`, `user.home` and `pkg.internal` are spelled like hosts, so one more sign is needed.
    if zone in _CLEAR_ZONES or _NETWORK_CUE.search(before) or re.match(r":[0-9]{2}", after):
        return len(host)
    if (
        before.endswith(("import ", "package ", "/"))
        or after.startswith(" im")
        or labels[0].startswith("docker")
        or labels[-2] in ("config", "env", "settings")
    ):
        return 0
    if zone in ("internal", "local", "localdomain", "consul") and (
        len(labels) > 2 or re.search("[0-9-]", host)
    ):
        return len(host)
    return len(host) if zone == "internal" and labels[0] in _COMPANY_SERVICES | {"db", "wiki"} else 0
