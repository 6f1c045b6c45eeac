import os
import secrets
from contextlib import ExitStack

import pytest
from sqlalchemy import create_engine, make_url

from serving import GatewayProcess, Place, Receiver, ThreadedGateway, missing


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """Settings for an empty store. A test that asks for this runs on both kinds."""
    if request.param == "sqlite":
        yield {}
        return
    if not (server := os.environ.get("TIERGATE_TEST_POSTGRES")):
        missing("Set TIERGATE_TEST_POSTGRES to the URL of a PostgreSQL on which tests may create databases.")
    name, url = f"tiergate_test_{secrets.token_hex(6)}", make_url(server)
    engine = create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield {"database": url.set(database=name).render_as_string(hide_password=False)}
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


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
