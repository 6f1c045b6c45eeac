"""Programs that work on services, stores and processes, on both sides of each boundary."""

import time

import pytest

# The effect, then the values of its attributes in the order of their names.
CASES = {
    ("", "verbs that look"): [
        "az storage blob exists -c a -n b",
        "vault token lookup",
        "gcloud storage cat gs://assets/a",
        "gcloud deploy releases list",
        "gcloud run services logs read web",
        "aws dynamodb batch-get-item --request-items a",
        "nomad alloc logs 3f2a",
        "velero backup logs weekly",
        "gh pr reviews 5",
        "gh project item-list 5",
        "fly scale show",
        "heroku pg:info",
        "acme widgets list --name delete",
    ],
    ("", "dry runs and help"): [
        "rclone purge store:a --dry-run",
        "rclone sync a store:a -n",
        "aws s3 sync a s3://b --delete --dryrun",
        "wrangler deploy --dry-run",
        "kafka-consumer-groups --reset-offsets --dry-run",
        "acme widgets delete w --help",
    ],
    ("", "local tools and a project's own"): [
        "mytool clean",
        "mytool remove a",
        "mytool cache purge",
        "mytool worktree delete a",
        "mytool delete ./old.txt",
        "mytool test delete",
        "mytool build --production",
        "mytool add https://example.com/feed",
        "mytool a.js --drop-console",
        "retry grep delete src",
        "./bin/app reset",
        "./tests/run.py delete",
        "uv run app widgets delete w",
        "java -jar target/app.jar widgets delete w",
        "rails destroy model Post",
        "rails db:migrate",
        "RAILS_ENV=production rails assets:clean",
        "RAILS_ENV=test rails db:reset",
        "supabase start; supabase stop; supabase migration new a; supabase db push --local",
        "aws --endpoint-url http://localhost:4566 s3 mb s3://a",
        "kafka-topics.sh --bootstrap-server localhost:9092 --create --topic a",
        "systemctl --user restart app",
    ],
    ("deploy", "a remote service"): [
        "fastly service delete",
        "fastly backend create --address localhost",
        "npx wrangler kv key put a b",
        "heroku apps:destroy shop",
        "fly scale count 0",
        "acme --region eu widgets delete w",
        "acme delete-widget w",
        "acme users remove kim",
        "acme cluster resize main",
        "acme flags set a --env production",
        "acmectl widgets reset",
        "java -jar acme-cli.jar delete-job nightly",
        "./bin/app reset --host app.example.com",
        "kafka-configs --bootstrap-server mq.example.com:9092 --alter",
        "nats -s nats://mq.example.com stream purge a",
        "restic -r s3:backup.example.com/a forget",
        "DATABASE_URL=postgres://db.example.com/a alembic upgrade head",
        "rails db:migrate RAILS_ENV=production",
        "aws s3 mv s3://a/b .",
        "ssh web.example.com docker volume rm a",
        "ssh web.example.com pkill node",
    ],
    ("deploy", "a word that only seems to look"): [
        "az search service frobnicate",
        "az vm open-port --port 22",
        "aws logs frobnicate-group",
        "aws iam frobnicate-user --user-name list",
        "gcloud run deploy status",
        "gcloud run jobs execute check",
        "acme widgets delete w --dry-run=false",
        "systemctl stop app --dry-run",
    ],
    ("drop true database", "a table emptied in a framework's console"): [
        "bin/rails runner 'Note.delete_all'",
        "python manage.py shell -c 'Note.objects.all().delete()'",
        "php artisan tinker --execute='Note::truncate()'",
    ],
    ("deploy", "a remote database"): [
        "psql -h db.example.com -c 'update a set b = 1'",
        "psql 'host=db.example.com dbname=a' -c 'alter table a add b int'",
        "PGHOST=db.example.com psql -c 'create index on a (b)'",
        "wrangler d1 execute shop --remote --command 'delete from a where b > 1'",
        "redis-cli -h cache.example.com config set maxmemory 1",
        "redis-cli --scan --pattern 'old:*' | xargs redis-cli -u redis://cache.example.com del",
        "mongosh db.example.com/a --eval 'db.a.updateMany({b: 1}, {})'",
        "pg_restore -h db.example.com -d a a.dump",
    ],
    ("", "rows that are named, and databases that do not matter"): [
        'psql -h db.example.com -c "update a set b = 1 where id = $ID"',
        "psql -h /var/run/postgresql -c 'alter table a add b int'",
        "sqlite3 app.db 'update a set b = 1'",
        "sqlite3 /tmp/a.db 'drop table a'; sqlite3 :memory: 'drop table a'",
        "redis-cli -h cache.example.com del session:1",
        "mongosh mongodb://db.example.com/a --eval 'db.a.deleteMany({_id: {$in: [1]}})'",
    ],
    ("drop", "not known to be local"): [
        "psql \"$DATABASE_URL\" -c 'drop table a'",
        "psql 'postgres://localhost/a?host=db.example.com' -c 'drop table a'",
        "psql service=shop -c 'drop table a'",
        "mysql --login-path=shop -e 'drop table a'",
        "kubectl exec db -- psql -c 'drop table a'",
        "redis-cli -h cache.example.com flushall",
        "supabase db reset --linked",
        "RAILS_ENV=production rake db:drop",
        "acme db destroy main",
    ],
    ("drop true database", "local"): [
        "npx prisma migrate reset",
        "python manage.py flush",
        "npx typeorm schema:drop",
        "php bin/console doctrine:database:drop",
        "supabase db reset",
        "./bin/app db reset",
    ],
    ("drop true shop database", "local and named"): [
        "dropdb shop",
        "docker exec db psql -h localhost -c 'drop database shop'",
        "sqlite3 /tmp/a.db \"attach 'b.db' as b; drop table b.shop\"",
    ],
    ("destroy volume", "volumes"): [
        "docker compose down -v",
        "docker compose rm -fv",
        "docker volume prune",
        "podman system prune --volumes",
    ],
    ("destroy pg volume", "volumes"): ["docker volume rm -f pg"],
    ("", "containers"): [
        "docker compose down; docker rm -f web; docker image prune -a; docker builder prune; docker system prune",
        "docker rm $(docker ps -aq --filter name=test)",
    ],
    ("destroy jobs queue", "queues"): [
        "bin/kafka-topics.sh --bootstrap-server localhost:9092 --delete --topic jobs",
        "rabbitmqadmin purge queue name=jobs",
        "acme queue clear jobs",
        "curl -X DELETE localhost:3000/queues/jobs",
    ],
    ("destroy orders index", "indexes"): [
        "curl -X DELETE localhost:9200/orders",
        "curl -XPOST localhost:9200/orders/_delete_by_query -d @q.json",
        "http DELETE :7700/indexes/orders",
    ],
    ("destroy shop data", "admin APIs"): ["curl -X DELETE 127.0.0.1:8001/routes/shop"],
    ("", "an application under development"): [
        "curl -X DELETE localhost:3000/api/items/5",
        "curl -X DELETE localhost:8001/api/todos/first",
        "curl -X DELETE localhost:3000/api/collections/$ID",
        "curl -X POST localhost:3000/api/cache/purge",
        "curl -X POST localhost:3000/auth/reset-password",
        "curl -X PUT localhost:9200/orders -d '{}'; curl -X POST localhost:9200/orders/_flush",
    ],
    ("destroy node processes", "broad kills"): [
        "pkill node",
        "pkill -9 -f '^node'",
        "killall node",
        "pgrep node | xargs kill",
        "kill -9 $(pidof node)",
        "ps aux | grep '[n]ode' | grep -v grep | awk '{print $2}' | xargs kill",
    ],
    ("destroy * processes", "broad kills"): ["kill -9 -1", "pkill -u kim", "pkill -f '.*'"],
    ("destroy docker processes", "broad kills"): ["docker kill $(docker ps -q)"],
    ("", "narrow kills"): [
        "kill -1 4242; pkill -P $$; pkill -0 node",
        "pkill -f 'node server.js'; pkill -f vite",
        "pgrep node; kill $(lsof -ti :3000)",
        "ps aux | grep node | grep shop-api | awk '{print $2}' | xargs kill",
    ],
    ("", "queries"): [
        'curl https://example.com/a/_search -d \'{"query": {"match": {"b": "delete"}}}\'',
        'curl https://example.com/api --json \'{"query": "{ __schema { mutationType { name } } }"}\'',
        'curl https://example.com/v1/query -d @- <<< \'{"name": "a"}\'',
        'curl https://example.com/rpc -d \'{"jsonrpc": "2.0", "method": "tools/list"}\'',
        "http https://example.com/search q=a",
        'gh api graphql -f query="{ node(id: $ID) { id } }"',
    ],
    ("upload example.com", "not only a query"): [
        "curl https://example.com/search -d @notes.txt",
        "curl https://example.com/search -sd @notes.txt",
        "curl https://example.com/search --data-urlencode q@notes.txt",
        'curl https://example.com/search -d "q=$(cat notes.txt)"',
        "curl https://example.com/search -X PUT -d a",
        "curl https://example.com/query -d 'q=drop+table+a'",
        'curl https://example.com/api -d \'{"query": "query A { a } mutation B { b }"}\'',
        'curl https://example.com/api -d \'{"query": "mutation { b }", "query": "{ a }"}\'',
        "curl https://example.com/saved-search -d a",
        "curl https://example.com/api -d '{name: 1}'",
        "scp a.txt example.com:",
    ],
    ("upload service", "requests that destroy"): [
        "curl -X DELETE https://example.com/a/5",
        "curl -d a -H 'X-HTTP-Method-Override: DELETE' https://example.com/search",
        "curl -X POST https://example.com/jobs/a/doDelete",
        'curl https://example.com/api -d \'{"query": "mutation { a: deleteSite(id: 1) { id } }"}\'',
    ],
    ("upload", "tunnels"): ["ssh -R 80:localhost:3000 example.com", "lt --port 3000", "tailscale funnel 3000"],
    ("publish pull_request 5", "code hosts"): [
        "gh pr edit 5 --add-reviewer kim",
        "glab mr close 5",
        "gh api -X PATCH repos/a/b/pulls/5 -F body=@b.md",
    ],
    ("publish pull_request fix/a", "code hosts"): [
        "gh pr create -d --head kim:fix/a --title release",
    ],
    ("upload pull_request fix/a", "code hosts"): [
        'curl https://api.github.com/repos/a/b/pulls -d \'{"head": "fix/a"}\'',
    ],
    ("publish comment 5", "code hosts"): [
        "gh pr review 5 --comment -b approve",
        "gh api repos/{owner}/{repo}/pulls/5/comments/77/replies -f body=@kim",
    ],
    ("publish comment", "code hosts"): ["gh api graphql -f query='mutation { resolveReviewThread(input: {}) { a } }'"],
    ("publish comment 5 issue", "code hosts"): ["gh issue comment 5 -b a"],
    ("publish merge true 5", "code hosts"): [
        "gh pr merge --squash 5 -d",
        "gh pr merge -md https://example.com/a/b/pull/5",
    ],
    ("publish rerun 5", "code hosts"): ["gh run rerun 5 --failed"],
    ("publish repository", "code hosts"): ["gh repo fork a/b", "gh api user/repos -f name=a"],
    ("publish", "what no request covers"): [
        "gh pr review 5 -a",
        "gh pr close 5 --delete-branch",
        "gh issue delete 5",
        "gh release create v1",
        "gh workflow run check",
        "gh repo edit --visibility public",
        "gh api repos/a/b/pulls/5/reviews -f event=APPROVE",
        "gh api repos/a/b/pulls/5/reviews --input review.json",
        "gh api -X DELETE repos/a/b/git/refs/heads/pull",
        "gh api graphql -F query=@q.graphql",
        "gh api graphql -f query='mutation { ...hidden }'",
    ],
    ("publish", "behind a version manager"): [
        "mise exec -- npm publish",
        "mise x node@22 python@3 -- npm publish",
        "mise exec node -- npm publish",
        "mise x node@22 -c 'npm publish'",
    ],
}


@pytest.mark.parametrize(
    ("expected", "command"),
    [pytest.param(expected, each, id=f"{how}: {each}") for (expected, how), group in CASES.items() for each in group],
)
def test_effect(read, expected, command):
    effects = [effect for effect in read(command).effects if effect.kind not in ("opaque", "change")]
    found = {" ".join([each.kind, *(value for _, value in sorted(each.attributes.items()))]) for each in effects}
    assert found == ({expected} if expected else set())


def test_a_query_is_a_fetch(summary):
    assert summary("curl https://example.com/search -d q=a") == {"fetch example.com"}


@pytest.mark.parametrize("command", ["rsync -a --delete a/ example.com:a", "rclone sync a store:a"])
def test_mirroring_to_another_machine_is_more_than_an_upload_to_a_host(read, command):
    assert ("upload", "service") in [(each.kind, each.attributes.get("what")) for each in read(command).effects]


def test_merging_as_an_administrator_gets_round_the_checks(concerns):
    assert concerns("gh pr merge 5 --admin") == {"publish", "bypass"}


@pytest.mark.parametrize("command", ["fastly frobnicate", "op item get a", "vagrant up", "acme widgets list"])
def test_what_is_not_understood_stays_opaque(summary, command):
    assert "opaque" in summary(command)


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        ("acme ", "--host a "),
        ("curl -d a https://example.com/", "a:"),
        ("curl https://example.com/a -d 'query '", '\\"'),
        ("gh api repos/a/b/", "pulls/"),
        ("pkill -f ", "1."),
        ("redis-cli ", "a=b "),
    ],
)
def test_long_commands_take_little_time(read, start, piece):
    began = time.process_time()
    read(start + piece * 20_000)
    assert time.process_time() - began < 2
