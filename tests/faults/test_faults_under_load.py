"""Real processes are killed, stalled and starved of disk under load. A rig is dear, so one meets fault after fault."""

import sys

import pytest

from faults.parts import Postgres, paused, until
from faults.rig import Rig

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The rig needs /proc and prlimit.")


def backend_killed(rig):
    with rig.backend.killed():
        rig.until_told("failed")


def backend_stalled(rig):
    with rig.backend.stalled():
        rig.until_told("unknown")


def opa_killed(rig):
    with rig.opa.killed():
        rig.until_told("system.policy")
        assert "policy" in rig.faults(rig.replicas[0])


def opa_stalled(rig):
    with rig.opa.stalled():
        rig.until_told("system.policy")


def postgres_killed(rig):
    with rig.postgres.killed():
        rig.until_told("system.store")
        assert "store" in rig.faults(rig.replicas[0])


def postgres_stalled(rig):
    """Every thread of the store gets stuck in it, and callers are answered all the same."""
    with rig.postgres.stalled():
        rig.until_told("system.store", "unavailable")


def postgres_sessions_stalled(rig):
    """For good, while new connections work, as after a failover behind a proxy. No thread may wait for the old ones."""
    idle = "SELECT pid FROM pg_stat_activity WHERE application_name = 'replica-0' AND state = 'idle'"

    def stall():
        with rig.postgres.connect() as watcher, paused(pids := [pid for (pid,) in watcher.execute(idle)]):
            # One that was stopped at work could hold a lock inside the server.
            if harmless := pids and set(pids) <= {pid for (pid,) in watcher.execute(idle)}:
                rig.until_told("system.store", "unavailable", times=1)  # there may be only one such session
                rig.check()
            return harmless

    until(stall)


def data_folder_full(rig):
    """The records are elsewhere, so only the head falls behind."""
    with rig.disk.full([replica.process.pid for replica in rig.replicas]):
        until(lambda: any("signing" in rig.faults(replica) for replica in rig.replicas), pause=0.2)
        until(lambda: rig.load.serves(rig.replicas[0]))


def replica_stalled_with_the_logs_lock(rig):
    other, stuck = rig.replicas
    sessions = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'replica-1' AND "

    def stall():
        """The replica queues for the lock behind the test, and is given it once it can no longer let go."""
        with rig.postgres.connect() as holder, rig.postgres.connect() as watcher:

            def any_is(condition):
                return watcher.execute(sessions + condition).fetchone()[0]

            holder.execute("BEGIN; SELECT FROM log FOR UPDATE")
            until(lambda: any_is("wait_event_type = 'Lock'"))
            with paused([stuck.process.pid]):
                holder.execute("ROLLBACK")
                until(lambda: not any_is("state = 'active'"))
                holds_it = any_is("state = 'idle in transaction' AND backend_xid IS NOT NULL")
                return holds_it and until(lambda: rig.load.serves(other))

    until(stall)


def replica_killed(rig):
    """As soon as it has a step at the backend, which the other replica is left to settle."""
    doomed, since = rig.replicas.pop(), len(rig.arrivals())
    until(lambda: any(rig.load.latest.get(one["run"]) is doomed for one in rig.arrivals()[since:]), pause=0)
    doomed.stop()
    rig.until_told("no answer")


def disk_full(rig):
    (replica,) = rig.replicas
    with rig.disk.full([replica.process.pid]):
        rig.until_told("system.store", "unavailable")


def survive(rig, *faults):
    rig.until_told("done")
    for fault in faults:
        print(fault.__name__)
        fault(rig)
        rig.check()
    rig.check_settled()


def test_replicas_on_postgresql_keep_their_promises_through_every_fault(started, tmp_path):
    survive(
        Rig(started, tmp_path, replicas=2, postgres=started(Postgres())),
        postgres_killed,
        postgres_stalled,
        postgres_sessions_stalled,
        replica_stalled_with_the_logs_lock,
        data_folder_full,
        backend_killed,
        backend_stalled,
        opa_killed,
        opa_stalled,
        replica_killed,
    )


def test_a_gateway_on_sqlite_keeps_its_promises_through_a_full_disk(started, tmp_path):
    survive(Rig(started, tmp_path, replicas=1), disk_full)
