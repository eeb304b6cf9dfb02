from acceptance_pipeline.lanes.tickets import Fate, Ticket, dispatch


def tickets(count):
    return [Ticket.to_evaluate("lane", str(index), 1, f"key-{index}") for index in range(count)]


def sizes(handed):
    return [(len(launch.tickets), launch.is_batch) for launch in handed.launches]


def test_a_trickle_gets_a_run_each_and_only_once(office):
    assert sizes(dispatch(office.home, tickets(2), None, slots=2)) == [(1, False)] * 2
    assert sizes(dispatch(office.home, tickets(2), lambda _: Fate.RUNNING, slots=2)) == []
    assert sizes(dispatch(office.home, [], lambda _: Fate.FINISHED, slots=2)) == []


def test_a_burst_goes_in_capped_batches_as_slots_come_free(office):
    assert sizes(dispatch(office.home, tickets(1000), None, slots=2)) == [(100, True)] * 3
    assert sizes(dispatch(office.home, tickets(1000), lambda _: Fate.RUNNING, slots=2)) == []


def test_lost_runs_are_retried_a_capped_number_of_times(office):
    rounds = [dispatch(office.home, tickets(1), lambda _: Fate.LOST, slots=2) for _ in range(4)]
    assert [len(each.launches) for each in rounds] == [1, 1, 1, 0]
    assert [each.given_up for each in rounds] == [[], [], [], tickets(1)]


def test_a_run_that_the_store_failed_does_not_count(office):
    rounds = [dispatch(office.home, tickets(1), lambda _: Fate.VOID, slots=2) for _ in range(6)]
    assert [len(each.launches) for each in rounds] == [1] * 6


def test_a_verdict_that_dagster_never_heard_of_is_reported_again(office):
    dispatch(office.home, tickets(1), None, slots=2)
    assert sizes(dispatch(office.home, [], lambda _: Fate.LOST, slots=2)) == [(1, False)]
    assert sizes(dispatch(office.home, [], lambda _: Fate.FINISHED, slots=2)) == []
