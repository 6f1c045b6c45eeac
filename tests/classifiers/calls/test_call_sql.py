import logging
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiergate_classifiers.calls.facts import Facts, PathUse
from tiergate_classifiers.calls.services.stores import Store
from tiergate_classifiers.calls.sql import read_sql
from tiergate_classifiers.calls.sql_allowance import SqlAllowance

CASES = {
    "drop": [
        "drop schema if exists sales cascade",
        "SELECT 1; DROP/**/TABLE t",
        "TRUNCATE t",
        "ALTER TABLE t DROP COLUMN c",
        "ALTER TABLE t DROP INDEX i, DROP c",
        "DROP FOREIGN TABLE t",
        "CREATE OR REPLACE TABLE t (c int)",
        "INSERT OVERWRITE TABLE t SELECT 1",
        "DELETE FROM t RETURNING id",
        "DELETE FROM t /* WHERE id = 1 */",
        "DELETE FROM t # WHERE id = 1",
        "DELETE FROM t WHERE true",
        "DELETE FROM t WHERE 2 > 1",
        "DELETE FROM t WHERE id = 1 OR ('a' = 'a')",
        "DELETE FROM t WHERE NOT 1 = 0",
        "DELETE FROM t WHERE id = id",
        'DELETE FROM t WHERE "a" = "a"',
        "DELETE FROM t WHERE name LIKE '%'",
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone WHERE id = 1",
        "EXPLAIN ANALYZE DELETE FROM t",
        "/*!40000 DROP TABLE t */",
        "SELECT 1 DROP TABLE t",
        "SET NOCOUNT ON DELETE FROM t",
        "SELECT 'a\\'; DROP TABLE t; -- '",
        "DO $$ BEGIN TRUNCATE t; END $$",
        "PREPARE s FROM 'DROP TABLE t'",
        "\\dt\nDROP TABLE t",
    ],
    "change": [
        "INSERT INTO t VALUES ('drop table t; --')",
        "INSERT INTO t VALUES ('drop table t') ON CONFLICT DO NOTHING",
        "INSERT INTO t VALUES ('it\\'s')",
        "DELETE FROM `t` WHERE id IN (1, 2)",
        "DELETE FROM t WHERE 1 = 1 AND id = ?",
        'DELETE FROM "T" WHERE "id" = 1',
        "DELETE FROM t LIMIT 10",
        "WITH new AS (INSERT INTO t VALUES (1) RETURNING id) SELECT * FROM new",
        "CREATE TABLE t (u int REFERENCES u ON DELETE CASCADE)",
        "ALTER TABLE t ALTER COLUMN c DROP NOT NULL",
        "DROP TEMPORARY TABLE t",
        "DROP INDEX by_name",
        "ALTER TABLE t DROP CONSTRAINT c, DROP FOREIGN KEY f",
        "MERGE INTO t USING u ON t.id = u.id WHEN MATCHED THEN DELETE",
        "SELECT * INTO copied FROM t",
    ],
    "deploy": [
        "UPDATE t SET c = 1 WHERE d > 2",
        "DELETE FROM t WHERE 1 = 0",
        "DELETE FROM t WHERE name LIKE 'a%'",
        "DELETE t FROM t JOIN u ON u.id = t.id",
        "BEGIN; DELETE FROM t WHERE made < now(); COMMIT",
        "UPDATE t SET c = 1",
        "GRANT SELECT, DELETE, DROP ON t TO kim",
    ],
    "unreadable": [
        "please tidy the table",
        "DELETE FROM t WHERE",
        "INSERT INTO t VALUES ('open",
        "UPDATE SET WHERE (",
        "SELECT 1 \\! date",
        ".shell date",
        "SELECT LOAD_FILE(name) FROM t",
    ],
    None: [
        "",
        "SELECT * FROM t WHERE note = 'DELETE FROM t'",
        "SELECT `delete` FROM t",
        'SELECT "drop", TRUNCATE(c, 2) FROM t FOR UPDATE',
        "--drop table t;\nSELECT 1",
        "# drop table t\nSELECT 1",
        "SELECT FORM t WHERE ((created = 'open",
        "SELECT COUNT(\\*) FROM t; DESC t",
        "SHOW CREATE TABLE t",
        "EXPLAIN DELETE FROM t",
        "PRAGMA table_info(t)",
        "USE shop; SELECT 1\\G",
        ".schema t",
        "\\d+ t",
    ],
}


def read(query, allowance=None, place="unknown"):
    facts = Facts()
    read_sql(query, facts, "/app", "~", allowance or SqlAllowance(), Store(place))
    return facts


@pytest.mark.parametrize(("query", "kind"), [(query, kind) for kind, queries in CASES.items() for query in queries])
def test_effect(query, kind):
    kinds = {effect.kind for effect in read(query).effects}
    assert next((each for each in ("drop", "unreadable", "deploy", "change") if each in kinds), None) == kind


@pytest.mark.parametrize(
    ("query", "path", "access"),
    [
        ("SELECT * FROM t INTO OUTFILE '/srv/t.csv'", "/srv/t.csv", "write"),
        ("SELECT load_file('/srv/a')", "/srv/a", "read"),
        ("LOAD DATA LOCAL INFILE 't.csv' INTO TABLE t", "/app/t.csv", "read"),
        ("COPY t FROM '/srv/t.csv'", "/srv/t.csv", "read"),
        ("COPY (SELECT * FROM \"t\") TO '/srv/t.csv'", "/srv/t.csv", "write"),
        ("ATTACH DATABASE '../b.db' AS b", "/b.db", "write"),
    ],
)
def test_files(query, path, access):
    assert set(read(query).paths) == {PathUse(path, access)}


@pytest.mark.parametrize(
    ("query", "kind"),
    [("COPY t TO PROGRAM 'gzip'", "unknown_program"), ("COPY t TO 's3://bucket/t.csv'", "upload")],
)
def test_what_leaves_the_database(query, kind):
    assert kind in {effect.kind for effect in read(query).effects}


@pytest.mark.parametrize("opening", ["(", "ARRAY[", "DATE(", "CASE WHEN ", "(SELECT * FROM a JOIN "])
def test_deep_nesting_is_not_cleared(opening):
    assert "unreadable" in {effect.kind for effect in read(f"DELETE FROM t WHERE {opening * 40}").effects}


@pytest.mark.parametrize(
    ("statement", "count", "kinds"),
    [
        ("INSERT INTO t VALUES ({}, 'a'); -- seed\n", 500, {"change"}),
        ("DELETE FROM t WHERE id = {};", 1000, {"change"}),
        ("DELETE FROM t WHERE id = abs({});", 100, {"change"}),
        ("DELETE FROM t WHERE id = abs({});", 1000, {"change", "unreadable"}),
    ],
)
def test_long_scripts_are_read_until_the_allowance_ends(statement, count, kinds):
    script = "".join(map(statement.format, range(count)))
    assert {effect.kind for effect in read(script, place="local").effects} == kinds


@pytest.mark.parametrize(
    ("query", "local", "unknown", "remote"),
    [
        ("UPDATE t SET a = 1 WHERE id = 7", "change", "change", "change"),
        ("UPDATE t SET a = 1 WHERE t.user_id IN (1, 2) AND b > 3", "change", "change", "change"),
        ("""UPDATE t SET a = 1 WHERE "userId" = 'a'::uuid RETURNING *""", "change", "change", "change"),
        ("UPDATE t SET a = 1 WHERE paid = 1", "change", "deploy", "deploy"),
        ("UPDATE t SET a = 1 WHERE id = 7 OR b = 2", "change", "deploy", "deploy"),
        ("UPDATE t SET a = 1 WHERE id IN (SELECT id FROM u)", "change", "deploy", "deploy"),
        ("UPDATE t SET a = (SELECT b FROM u WHERE id = 1)", "change", "deploy", "deploy"),
        ("UPDATE t SET a = 1 WHERE 1 = 1", "change", "deploy", "deploy"),
        ("DELETE FROM t WHERE email = 'kim@example.com'", "change", "change", "change"),
        ("DELETE FROM t WHERE id > 7", "change", "deploy", "deploy"),
        ("INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET a = 1", "change", "change", "change"),
        ("INSERT INTO t SELECT * FROM u", "change", "change", "deploy"),
        ("ALTER TABLE t ADD c int", "change", "change", "deploy"),
        ("CREATE TEMP TABLE t (c int)", "change", "change", "change"),
        ("REVOKE ALL ON t FROM kim", "change", "deploy", "deploy"),
    ],
)
def test_how_far_a_change_may_reach_depends_on_the_place(query, local, unknown, remote):
    found = [[effect.kind for effect in read(query, place=place).effects] for place in ("local", "unknown", "remote")]
    assert found == [sorted({"change", kind}) for kind in (local, unknown, remote)]


def test_only_a_local_drop_says_that_it_is_local():
    scratch, local, remote = (
        read("DROP TABLE app.t", place=each).effects[0] for each in ("scratch", "local", "remote")
    )
    assert scratch.kind == "change"
    assert (local.kind, local.attributes) == ("drop", {"what": "database", "name": "t", "local": "true"})
    assert (remote.kind, remote.attributes) == ("drop", {})


MIGRATION = """
-- Table {0}
CREATE TABLE "t{0}" (id serial PRIMARY KEY, note text DEFAULT '', u int REFERENCES u ON DELETE CASCADE);
CREATE FUNCTION f{0}() RETURNS trigger AS $$ BEGIN NEW.at = now(); RETURN NEW; END; $$ LANGUAGE plpgsql;
CREATE TRIGGER g{0} BEFORE UPDATE ON t{0} FOR EACH ROW EXECUTE FUNCTION f{0}();
INSERT INTO t{0} (note) VALUES ('first');
UPDATE t{0} SET note = 'a' WHERE note IS NULL;
DELETE FROM t{0} WHERE note = 'old' AND u IS NULL;
"""


@pytest.mark.parametrize(("ending", "kinds"), [("", {"change"}), ("DROP TABLE u;", {"change", "drop"})])
def test_a_long_migration_is_judged_to_its_end(ending, kinds):
    query = "".join(map(MIGRATION.format, range(230))) + ending
    assert len(query) > 100_000
    assert {effect.kind for effect in read(query, place="local").effects} == kinds


ROWS = "INSERT INTO app.notes (id, `body`) VALUES " + "(-1.5, 'it''s; DROP TABLE t -- #'), " * 8000


@pytest.mark.parametrize(
    ("query", "kind"),
    [
        (ROWS + "(2, NULL);", "change"),
        ("BEGIN;" + "insert into t values (1, 'a');\n" * 3000 + "COMMIT;", "change"),
        (ROWS + "(2, NULL); DROP TABLE t", "unreadable"),
        (ROWS + "(2, load_file('a'))", "unreadable"),
        (ROWS + "(2, 'a\\'), (3, '); DROP TABLE t; --')", "unreadable"),
    ],
    ids=["rows", "statements", "then a drop", "a function", "a backslash"],
)
def test_only_a_plain_bulk_insert_may_be_of_any_length(query, kind):
    assert [effect.kind for effect in read(query).effects] == [kind]


@pytest.mark.parametrize(
    ("query", "cause"),
    [("tidy up", "SQL that does not parse"), ("UPDATE t SET a = 1; " * 14000, "SQL too long")],
    ids=["not SQL", "long"],
)
def test_unreadable_sql_says_why(query, cause):
    assert read(query).effects[-1].detail.startswith(cause)


def test_the_queries_of_a_call_share_the_allowance():
    allowance = SqlAllowance()
    kinds = [
        {effect.kind for effect in read("DELETE FROM t WHERE id = abs(1)", allowance, place="local").effects}
        for _ in range(400)
    ]
    assert kinds[0] == {"change"}
    assert "unreadable" in kinds[-1]


def test_nothing_is_logged(caplog):
    with caplog.at_level(logging.DEBUG):
        read("CREATE ODDITY x AS DELETE FROM t WHERE note = 'private'")
    assert not caplog.records


def test_a_plain_read_does_not_load_the_parser():
    script = (
        "import sys; from tiergate_classifiers.calls import facts, sql;"
        "sql.read_sql('SELECT created FROM t;', facts.Facts(), None, '~', sql.SqlAllowance());"
        "assert 'sqlglot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


PIECES = [query for queries in CASES.values() for query in queries]
WORDS = sorted({word for query in PIECES for word in query.split()})


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from([*WORDS, "\ud800", "\0"]), max_size=10))
def test_any_words_can_be_read_and_hide_no_earlier_drop(words):
    read(" ".join(words))
    assert "drop" in {effect.kind for effect in read("DROP TABLE t; " + " ".join(words)).effects}
