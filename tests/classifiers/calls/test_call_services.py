"""Named tools that work on services and code hosts."""

import pytest

from tiergate_classifiers.calls import read_call
from tiergate_classifiers.calls.facts import Context

REPOSITORY = {"owner": "team", "repo": "app"}


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("mcp__neon__delete_branch", {}, "deploy"),
        ("mcp__neon__describe_branch", {}, ""),
        ("mcp__supabase__generate_types", {}, "change"),
        ("mcp__supabase__execute_sql", {"query": "alter table a add b int"}, "change deploy"),
        ("mcp__supabase__execute_sql", {"query": "update a set b = 1 where id = 2"}, "change"),
        ("mcp__sqlite__execute_sql", {"query": "drop table a"}, "drop true a database"),
        ("mcp__store__delete_many", {"collection": "a", "filter": {}}, "drop"),
        ("mcp__store__delete_many", {"collection": "a", "filter": {"b": 1}}, "change"),
        ("mcp__docker__remove_volume", {"name": "pg"}, "destroy pg volume"),
        ("mcp__docker__remove_container", {"name": "web"}, "change"),
        ("purge_queue", {"queue": "jobs"}, "deploy"),
        ("purge_queue", {"queue": "jobs", "host": "localhost"}, "destroy jobs queue"),
        ("terminate_instances", {}, "deploy"),
        ("manage_secret", {"action": "delete"}, "deploy"),
        ("call_cloud", {"cli_command": "aws s3 rb s3://a"}, "deploy change"),
        ("delete_topic", {"id": 7}, "change"),
        ("cancel_subscription", {}, "change"),
        ("mcp__grafana__create_incident", {}, "change"),
        ("mcp__github__get_pull_request_reviews", {}, ""),
        ("mcp__github__create_pull_request", {"head": "fix/a"}, "publish pull_request fix/a"),
        ("mcp__github__merge_pull_request", {"pullNumber": 5}, "publish merge 5"),
        ("mcp__gitlab__create_merge_request", {}, "publish pull_request"),
        ("mcp__github__resolve_review_thread", {}, "publish comment"),
        ("mcp__github__pull_request_review_write", {"event": "APPROVE"}, "publish"),
        ("mcp__github__run_workflow", {}, "publish"),
        ("create_issue", REPOSITORY, "publish issue"),
        ("mcp__tracker__create_issue", {}, "change"),
        ("push_files", {**REPOSITORY, "branch": "fix/a"}, "push fix/a commits team/app"),
        ("git_push", {"remote": "up", "branch": "a", "force": True}, "push a force up"),
        ("git_push", {"remote": "up", "branch": ":a"}, "push a any up"),
        ("http_request", {"method": "POST", "url": "https://example.com/a", "json": {"query": "{ a }"}}, ""),
        ("http_request", {"method": "POST", "url": "https://example.com/search", "files": ["a"]}, "upload example.com"),
        ("http_request", {"method": "DELETE", "url": "https://example.com/a"}, "upload service"),
        ("http_request", {"method": "DELETE", "url": "http://localhost:9200/a"}, "destroy a index"),
    ],
)
def test_effect(tool, arguments, expected):
    effects = read_call(tool, arguments, Context("/app")).effects
    found = [word for each in effects for word in (each.kind, *(value for _, value in sorted(each.attributes.items())))]
    assert found == expected.split()


def test_a_branch_that_the_run_made_on_the_host_is_its_own():
    arguments = {**REPOSITORY, "branch": "fix/a"}
    made = read_call("create_branch", arguments, Context("/app"))
    (push,) = read_call("push_files", arguments, Context("/app", notes=made.memory.left)).effects
    assert "whose" not in made.effects[0].attributes
    assert push.attributes["whose"] == "own"
