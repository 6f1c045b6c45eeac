"""Token formats that can be recognised on sight. To add one, add a row here and a sample to the tests."""

from collections.abc import Iterator
from functools import partial

from tiergate_classifiers.secrets.rules import Find, Match, Rule

_ALNUM = "[A-Za-z0-9]"
_URLSAFE = "[A-Za-z0-9_-]"
_BASE64 = "[A-Za-z0-9+/]"
# For prefixes that also end ordinary words, as "sk-" ends "task-".
_START = "(?:^|[^A-Za-z0-9])"
_IS = r"""["']?(?: = |=|: ?)["']?"""

# The secret is the pattern's one group, or else the whole match. Lengths are minimums, because issuers
# lengthen their tokens. Where two rows match the same text, the earlier one names it.
FORMATS: tuple[tuple[str, str], ...] = (
    ("tiergate_key", rf"tgk_{_URLSAFE}{{43,}}"),
    ("tiergate_run_token", rf"tgr_{_URLSAFE}{{40,}}"),
    ("github_token", rf"gh[pousr]_{_ALNUM}{{30}}\w*|github_pat_{_ALNUM}{{20}}\w{{20,}}"),
    ("gitlab_token", rf"gl(?:pat|dt|rt|ptt|cbt|oas|soat|agent)-{_URLSAFE}{{20,}}(?:\.\w\w\.\w{{9}})?"),
    ("aws_access_key", rf"{_START}((?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{{16}})\b"),
    ("aws_secret_key", rf"(?i:secret_?access_?key|aws_secret_key|aws_session_token){_IS}({_BASE64}{{40,}}=*)"),
    ("google_api_key", rf"{_START}(AIza{_URLSAFE}{{35,}})"),
    ("google_oauth", rf"ya29\.(?:c\.)?{_URLSAFE}{{30,}}|GOCSPX-{_URLSAFE}{{24,}}"),
    ("azure_key", rf"(?:AccountKey|SharedAccessKey)=({_BASE64}{{40,}}=*)"),
    ("azure_client_secret", r"[\w~.-]{3}[78]Q~[\w~.-]{31,}"),
    ("slack_token", r"(?:xox[abeoprs]|xapp)-[0-9][A-Za-z0-9-]{18,}"),
    ("slack_webhook", r"hooks\.slack\.com/(?:services|workflows|triggers)/([A-Z0-9]+/(?:[A-Z0-9]+/)+\w{20,})"),
    ("discord_webhook", rf"discord(?:app)?\.com/api/webhooks/[0-9]+/({_URLSAFE}{{40,}})"),
    ("telegram_token", rf"[0-9]{{8}}:(AA{_URLSAFE}{{32,}})"),
    ("stripe_key", rf"{_START}([sr]k_(?:live|test)_{_ALNUM}{{16,}})"),
    ("webhook_secret", rf"whsec_{_BASE64}{{24,}}=*"),
    ("anthropic_key", rf"sk-ant-[a-z]+[0-9]{{2}}-{_URLSAFE}{{20,}}"),
    ("openrouter_key", r"sk-or-v1-[0-9a-f]{48,}"),
    ("openai_key", rf"{_START}(sk-(?:(?:proj|svcacct|admin)-{_URLSAFE}{{32,}}|{_ALNUM}{{32,}}))"),
    ("groq_key", rf"gsk_{_ALNUM}{{48,}}"),
    ("xai_key", rf"xai-{_ALNUM}{{60,}}"),
    ("huggingface_token", rf"{_START}(hf_{_ALNUM}{{30,}})"),
    ("npm_token", rf"npm_{_ALNUM}{{36,}}"),
    ("pypi_token", rf"pypi-AgE{_URLSAFE}{{40,}}"),
    ("rubygems_key", r"rubygems_[0-9a-f]{48,}"),
    ("docker_token", rf"dckr_[po]at_{_URLSAFE}{{24,}}"),
    ("digitalocean_token", r"do[opr]_v1_[0-9a-f]{64,}"),
    ("databricks_token", rf"{_START}(dapi[0-9a-f]{{32,}})"),
    ("vault_token", rf"{_START}(hv[sbr]\.{_ALNUM}{{20}}{_URLSAFE}{{4,}})"),
    ("sendgrid_key", rf"SG\.{_URLSAFE}{{22}}\.{_URLSAFE}{{43,}}"),
    ("shopify_token", r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32,}"),
    ("atlassian_token", r"ATATT3[A-Za-z0-9_=-]{100,}"),
    ("linear_key", rf"lin_api_{_ALNUM}{{40,}}"),
    ("age_key", r"AGE-SECRET-KEY-1[A-Z0-9]{58,}"),
    ("jwt", rf"eyJ{_URLSAFE}{{8,}}\.eyJ{_URLSAFE}{{4,}}\.{_URLSAFE}{{10,}}"),
)

_LONGEST_PREFIX = 14


def _read(kind: str, match: Match) -> Iterator[Find]:
    group = match.re.groups
    token = match.group(group).lower()
    # Counts what is left besides the x's, so that padding a real token does not make it a placeholder.
    if b"xxxxxxxx" not in token or len(token.translate(None, b"x0")) > _LONGEST_PREFIX:
        yield Find(match.start(group), match.end(group), kind)


RULES = tuple(Rule(pattern, partial(_read, kind)) for kind, pattern in FORMATS)
