"""The words by which commands, tools and API paths say what they do, and to what. Nouns are in the singular."""

from tiergate_classifiers.calls.facts import LocalData
from tiergate_classifiers.calls.names import word_set

# Verbs that only look.
LOOKS = word_set("""
    list ls lsl lsd lsf lsjson get show describe desc view cat head tail stat exists status inspect lookup find count
    diff validate explain whoami help ping peek du url
""")
# These look too, but may as well name a group of commands, as in `logs delete`.
REPORTS = word_set("""
    logs log history info details events stats metrics usage version check checks health healthcheck search query scan
    read watch wait plan preview whatif top tree size hash report summary overview doctor lint verify members peers
    reviews comments commits files threads download docs completion
""")
# Work on this machine. What follows one of these is its subject, as in `test delete`.
WORKS = word_set("""
    test tests build compile bench format fmt init generate gen serve dev install uninstall login logout open print echo
    grep ask say type click fill press pull export dump convert render listen exec eval use select load
""")
CHANGES = word_set("""
    create add insert update edit modify change set put patch write save append overwrite replace rename move mv apply
    start stop restart reboot reload kill resize scale enable activate resume unpause approve grant assign attach
    register associate configure upsert toggle promote provision import restore sync upgrade migrate seed execute invoke
    alter lock unlock transfer reassign renew issue deploy redeploy rollout publish push upload up mb
""")
# Changes that take something out of service, though nothing is erased.
DISRUPTS = word_set("""
    archive disable deactivate suspend pause cancel abort unset untag unassign detach disassociate rollback revert
    downgrade rotate roll regenerate drain failover demote invalidate seal shutdown poweroff ban down
""")
# Local tools use these for routine upkeep, so they count only with a hint of what is removed, or where.
REMOVES = word_set("""
    remove rm rmr rb del rmdir clean cleanup clear prune reset empty evict expire forget discard deregister unregister
""")
DESTROYS = word_set("""
    delete destroy purge drop wipe truncate erase flush terminate nuke obliterate expunge revoke teardown decommission
    deprovision undeploy unpublish
""")
# Verbs that also name a group of commands, as in `restore delete`. A verb after one of them counts instead.
GROUPS = word_set("""
    deploy restore migrate import rollout scale sync lock archive patch upgrade push publish upload rollback transfer
    issue seed change run backup release snapshot schedule trigger
""")
# Verbs that change a database's schema or contents.
MIGRATES = word_set("migrate seed upgrade downgrade rollback loaddata repair")
# Prefixes that say how and not what, as in `batch-delete`.
MANNERS = word_set("force batch bulk do hard soft admin mass")

DRY_RUNS = word_set("--dry-run --dryrun --dry_run --what-if --whatif --noop --no-op --simulate --pretend --help")
SWITCHES = word_set("-v -vv -q -y --yes --force --json --quiet --verbose --debug --silent --insecure --non-interactive")

_DATA: dict[LocalData, str] = {
    "database": "db database sql table schema keyspace dataset",
    "index": "index indice collection",
    "queue": "queue topic stream offset exchange vhost",
    "volume": "volume",
    "data": "data bucket",
}
DATA = {noun: what for what, nouns in _DATA.items() for noun in nouns.split()}
# Any change to one of these is a change to infrastructure.
INFRASTRUCTURE = word_set("""
    deployment cluster pod namespace infrastructure terraform pulumi kubectl kubernetes k8s helm ec2 vm droplet dns
    firewall vpc subnet loadbalancer nodepool iam cdn ingress
""")
# To remove or disable one of these is a change to a service.
RESOURCES = word_set("""
    instance server service node app application site function lambda worker environment stack domain zone certificate
    cert secret credential token apikey webhook backup replica role policy pipeline monitor dashboard alert datasource
    gateway registry tenant organization org connector flag feature
""")
# In a command these are a service's too. A named tool is given for such records.
ACCOUNTS = word_set("user member team account project key record job repository repo subscription")
# What a developer's own tools keep, and make again or can do without.
UPKEEP = word_set("""
    cache worktree workspace session plugin extension toolchain tab cookie hook alias container image package dependency
    dep artifact asset tmp temp output task todo note comment draft reminder label skill mcp venv simulator simctl
    breakpoint bookmark branch window pane
""")
# A client's own settings.
SETTINGS = word_set("config configure context profile auth telemetry plugin extension alias completion self emulator")
# Records that a platform keeps beside its infrastructure.
RECORDS = word_set("issue comment ticket incident annotation note message email feedback item")

# Platforms whose tools and APIs work on infrastructure.
PLATFORMS = word_set("""
    aws awslabs gcp gcloud azure cloudflare vercel netlify heroku fly flyio railway digitalocean linode hetzner vultr
    scaleway fastly akamai neon supabase planetscale turso upstash aiven firebase convex argocd hashicorp doppler
    grafana datadog launchdarkly auth0 okta route53 s3 rds dynamodb cloudformation cloudrun coolify dokploy
    portainer jenkins
""")
# Databases that are never on this machine.
HOSTED_DATABASES = word_set("neon supabase planetscale turso snowflake bigquery redshift databricks athena rds d1")
CODE_HOSTS = word_set("github gitlab bitbucket gitea forgejo gh")
STAGES = word_set("prod production prd staging stg preprod live uat")


def singular(noun: str) -> str:
    if noun.endswith("ies"):
        return noun[:-3] + "y"
    if noun.endswith(("xes", "ches", "sses")) and noun != "caches":
        return noun[:-2]
    return noun if noun in INFRASTRUCTURE or noun.endswith(("ss", "alias")) else noun.removesuffix("s")
