import pytest

from acceptance_pipeline.physics.changes import changes_between
from acceptance_pipeline.physics.readback import Readback, ReadbackValue


def readback(prim="/A", quantity="mass", value=1.0, attributes=(), **fields):
    stated = ReadbackValue(
        prim=prim, quantity=quantity, value=value, unit="", authored=True, attributes=attributes
    )
    return Readback(values=(stated,), **fields)


@pytest.mark.parametrize(
    ("before", "after", "needs_approval"),
    [
        (readback(), readback(value=1 + 1e-7), []),
        (readback(), readback(value=1.001), [True]),
        (readback(value=None), readback(), [True]),
        (readback(quantity="joint_friction"), Readback(), [True]),
        (readback(quantity="joint_friction", value=0), Readback(), []),
        (readback(), readback(colliders=("/Wedge",)), [True]),
        (readback(joints=("/Hinge",)), readback(), [True]),
        (readback(quantity="drive_stiffness"), readback("/A", "drive_stiffness", 9), [False]),
        (readback("/A", "gravity", (0, 0, -9.81)), readback("/B", "gravity", (0, 0, -9.81)), []),
        (
            readback("/A", "gravity", (0, 0, -9.81)),
            readback("/B", "gravity", (0, -9.81, 0)),
            [True],
        ),
    ],
)
def test_which_changes_need_the_owner(before, after, needs_approval):
    assert [change.needs_approval for change in changes_between(before, after)] == needs_approval


@pytest.mark.parametrize(("kilograms", "vouchable"), [(1, ("/A.physics:mass",)), (0.001, ())])
def test_no_row_vouches_for_a_change_of_units(kilograms, vouchable):
    after = readback(value=0.001, attributes=("/A.physics:mass",), kilograms_per_unit=kilograms)
    assert [change.attributes for change in changes_between(readback(), after)] == [vouchable]
