import pytest

from acceptance_pipeline.lanes.queue import DeliveryState, WorkQueue
from acceptance_pipeline.lanes.tickets import RunState, Ticket, TicketState
from tests.examples import BAD, GOOD


def tickets(count):
    return [Ticket.to_evaluate("lane", str(index), 1, f"key-{index}") for index in range(count)]


def dispatch(office, due, state=None):
    return WorkQueue(office.home).dispatch(due, lambda _: state, slots=2)


def sizes(handed):
    return [(len(launch.tickets), launch.is_batch) for launch in handed.launches]


def test_a_trickle_gets_a_run_each_and_only_once(office):
    assert sizes(dispatch(office, tickets(2))) == [(1, False)] * 2
    assert sizes(dispatch(office, tickets(2), RunState.ACTIVE)) == []
    assert dispatch(office, [], RunState.FINISHED).queued == []


def test_a_burst_goes_in_capped_batches_as_slots_come_free(office):
    assert sizes(dispatch(office, tickets(1000))) == [(100, True)] * 3
    handed = dispatch(office, tickets(1000), RunState.ACTIVE)
    assert (sizes(handed), len(handed.tickets(TicketState.WAITING))) == ([], 700)


def test_lost_runs_are_retried_a_capped_number_of_times(office):
    rounds = [dispatch(office, tickets(1), RunState.LOST) for _ in range(4)]
    assert [len(each.launches) for each in rounds] == [1, 1, 1, 0]
    assert [each.tickets(TicketState.GIVEN_UP) for each in rounds] == [[], [], [], tickets(1)]
    assert dispatch(office, []).queued == []


def test_a_delivery_that_kills_its_runs_takes_no_neighbour_with_it(office):
    office.configure(batch_workers=2)
    due = tickets(20)
    deadly, states = due[0], {}
    for _ in range(6):
        handed = WorkQueue(office.home).dispatch(due, states.get, slots=1)
        for launch in handed.launches:
            dies = deadly in launch.tickets
            states[launch.id] = RunState.LOST if dies else RunState.FINISHED
            due = [ticket for ticket in due if dies or ticket not in launch.tickets]
    assert due == handed.tickets(TicketState.GIVEN_UP) == [deadly]


@pytest.mark.parametrize("state", [RunState.CANCELLED, RunState.BLOCKED, RunState.STOPPED])
def test_a_run_that_no_delivery_brought_down_does_not_count(office, state):
    office.configure(retry_after_s=0)
    assert [len(dispatch(office, tickets(1), state).launches) for _ in range(6)] == [1] * 6


def test_the_work_of_a_terminated_run_rests_and_holds_up_no_other(office):
    dispatch(office, tickets(1))
    handed = dispatch(office, tickets(2), RunState.CANCELLED)
    assert handed.tickets(TicketState.PAUSED) == tickets(1)
    assert handed.tickets(TicketState.LAUNCHED) == tickets(2)[1:]


def test_a_command_for_one_delivery_leaves_the_tickets_of_the_others(office):
    dispatch(office, tickets(3))
    handed = WorkQueue(office.home).dispatch(
        tickets(3), lambda _: RunState.STOPPED, slots=1, only="lane/1"
    )
    assert [launch.tickets for launch in handed.launches] == [(tickets(3)[1],)]
    assert sizes(dispatch(office, tickets(3), RunState.ACTIVE)) == []


def test_a_verdict_that_dagster_never_heard_of_is_reported_again(office):
    dispatch(office, tickets(1))
    assert sizes(dispatch(office, [], RunState.LOST)) == [(1, False)]
    assert sizes(dispatch(office, [], RunState.FINISHED)) == []


def test_a_ticket_that_was_answered_since_the_look_is_not_launched_again(office):
    office.drop("lane/a", GOOD)
    due = office.scan().due
    dispatch(office, due)
    office.work()
    assert dispatch(office, due, RunState.FINISHED).queued == []


def test_a_delivery_goes_through_its_states(office):
    def state():
        office.scan()
        return WorkQueue(office.home).lane("panel")["a"].state

    office.configure(require_contract=True)
    office.drop("panel/a", GOOD)
    assert state() is DeliveryState.UNPLANNED
    office.contract("panel")
    assert state() is DeliveryState.DUE
    office.work()
    assert state() is DeliveryState.ANSWERED
    office.drop("panel/a", {"scene.usda": BAD, "wood.png.part": ""})
    assert state() is DeliveryState.ARRIVING
