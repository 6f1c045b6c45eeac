import gc
import inspect
import os
import re
import secrets
from contextlib import ExitStack, contextmanager
from functools import cache

import pytest
from sqlalchemy import NullPool, create_engine, make_url

from serving import GatewayProcess, Place, Receiver, ThreadedGateway, missing

# With TIERGATE_TEST_STORE=postgresql, every gateway that names no database gets one on that server.
ALL_ON_POSTGRES = os.environ.get("TIERGATE_TEST_STORE") == "postgresql"
# These replace the configuration file or count its lines, so no database can be added to it.
OWN_THEIR_FILE = (
    "test_reloading.py",
    "test_a_bad_configuration_is_named_by_its_line",
    "test_a_command_on_the_store_needs_no_rules_and_can_allow_nothing",
    "test_the_command_compares_with_what_was_recorded",
)


def pytest_collection_modifyitems(items):
    for item in items if ALL_ON_POSTGRES else ():
        chosen = item.callspec.params.get("database") if hasattr(item, "callspec") else None
        if chosen == "sqlite" or handles_sqlites_file(item.function):
            item.add_marker(pytest.mark.skip("It is about SQLite."))
        elif any(name in item.nodeid for name in OWN_THEIR_FILE):
            item.add_marker(pytest.mark.skip("It needs its configuration as it wrote it."))


def pytest_collection():
    # Full collections would walk every imported module and collected test, again and again.
    gc.disable()


def pytest_collection_finish():
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()


def handles_sqlites_file(test):
    """By its own words, or those of a helper or a fixture in its module."""
    named = (test.__globals__.get(name) for name in (*test.__code__.co_names, *test.__code__.co_varnames))
    helpers = [one for one in map(inspect.unwrap, named) if inspect.isfunction(one)]
    source = "".join(inspect.getsource(one) for one in (test, *helpers) if one.__module__ == test.__module__)
    return "database" not in inspect.signature(test).parameters and bool(
        re.search(r'tiergate\.db|RLIMIT_FSIZE|"backup"', source)
    )


@contextmanager
def new_database():
    if not (server := os.environ.get("TIERGATE_TEST_POSTGRES")):
        missing("Set TIERGATE_TEST_POSTGRES to the URL of a PostgreSQL on which tests may create databases.")
    name = f"tiergate_test_{secrets.token_hex(6)}"
    execute(make_url(server), f"CREATE DATABASE {name}")
    try:
        yield make_url(server).set(database=name)
    finally:
        execute(make_url(server), f"DROP DATABASE {name} WITH (FORCE)")


def execute(url, statement):
    engine = create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT", poolclass=NullPool)
    with engine.connect() as connection:
        connection.exec_driver_sql(statement)


@pytest.fixture(scope="session", autouse=ALL_ON_POSTGRES)
def _postgres_by_default():
    """A schema for each data folder, which costs far less than a database."""
    with new_database() as url, pytest.MonkeyPatch.context() as patch:
        plain = Place.__init__

        @cache
        def store_of(_folder):
            execute(url, f"CREATE SCHEMA {(schema := f'place_{secrets.token_hex(6)}')}")
            own = url.update_query_dict({"options": f"-csearch_path={schema}"})
            return {"database": own.render_as_string(hide_password=False)}

        patch.setattr(Place, "__init__", lambda self, folder, config: plain(self, folder, store_of(folder) | config))
        yield


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """Settings for an empty store. A test that asks for this runs on both kinds."""
    if request.param == "sqlite":
        yield {}
        return
    with new_database() as url:
        yield {"database": url.render_as_string(hide_password=False)}


@pytest.fixture
def started(request):
    """Stops what a test started, before its database is dropped."""
    if "database" in request.fixturenames:
        request.getfixturevalue("database")
    with ExitStack() as stack:

        def keep(running):
            stack.callback(running.stop)
            return running

        yield keep


@pytest.fixture
def place(request, tmp_path):
    store = request.getfixturevalue("database") if "database" in request.fixturenames else {}
    return lambda **config: Place(tmp_path, store | config)


@pytest.fixture
def serve(started, place):
    return lambda **config: started(ThreadedGateway(place(**config)))


@pytest.fixture
def spawn(started, place):
    return lambda **config: started(GatewayProcess(place(**config)))


@pytest.fixture
def receiver(started):
    return started(Receiver())


@pytest.fixture
def backends(receiver):
    return {"runner": {"kind": "http", "url": receiver.url}}
