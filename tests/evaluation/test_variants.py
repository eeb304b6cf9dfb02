import pytest

from acceptance_pipeline import Limits, Status, Verdict
from tests.evaluation.scenes import HEADER, cube, height, world


def with_options(name, set_name, options, selected):
    bodies = "\n".join(f'"{option}" {{\n{body}\n}}' for option, body in options.items())
    return (
        f'def Xform "{name}" (\n variants = {{\n string {set_name} = "{selected}"\n }}\n'
        f' prepend variantSets = "{set_name}"\n)\n'
        f'{{\n variantSet "{set_name}" = {{\n{bodies}\n}}\n}}'
    )


def door(**sizes):
    options = {name: cube("Leaf", size) for name, size in sizes.items()}
    return with_options("Door", "finish", options, "oak")


ALL = {"variants": "all", "checks": [height("/World/Door/Leaf")]}


def test_the_worst_option_decides_and_each_faulty_one_is_named(judge):
    record = judge(world(door(oak=1, glazed=0.5, steel=0.9)), ALL).result.check("height")
    assert record.status is Status.FAIL
    assert record.reason.startswith("With finish = glazed on /World/Door")
    assert "steel" in record.reason
    assert [fault.variant.split()[2] for fault in record.evidence.faults] == ["glazed", "steel"]


def test_sound_options_pass_and_nothing_is_left_unread(judge):
    result = judge(world(door(oak=1, steel=1)), ALL).result
    assert result.verdict is Verdict.ACCEPT
    assert "2 variants" in result.check("height").reason
    assert not any("steel" in sentence for sentence in result.coverage.unchecked)


def test_without_it_the_unread_options_are_named(judge):
    result = judge(world(door(oak=1, glazed=0.5)), {"checks": ALL["checks"]}).result
    assert result.verdict is Verdict.ACCEPT
    assert any("glazed" in sentence for sentence in result.coverage.unchecked)


def test_a_set_inside_an_unselected_option_is_judged(judge):
    panes = with_options("Pane", "cut", {"good": cube("Leaf"), "bad": cube("Leaf", 2)}, "good")
    options = {"oak": f'def Xform "Pane"\n{{\n{cube("Leaf")}\n}}', "glazed": panes}
    scene = world(with_options("Door", "finish", options, "oak"))
    contract = {"variants": "all", "checks": [height("/World/Door/Pane/Leaf")]}
    record = judge(scene, contract).result.check("height")
    assert record.status is Status.FAIL
    assert "glazed" in record.reason
    assert "cut = bad" in record.reason


def test_a_set_inside_an_instance_is_judged(judge):
    instance = 'def "Room" (\n instanceable = true\n references = @./room.usda@\n)\n{\n}'
    files = {"scene.usda": world(instance), "room.usda": world(door(oak=1, glazed=0.5), HEADER)}
    contract = {"variants": "all", "checks": [height("/World/Room/Door/Leaf")]}
    assert judge(files, contract).result.verdict is Verdict.REJECT


@pytest.mark.parametrize(("most", "verdict"), [(1, Verdict.INSUFFICIENT), (2, Verdict.ACCEPT)])
def test_too_many_options_are_refused(judge, most, verdict):
    limits = Limits(max_variant_options=most)
    result = judge(world(door(oak=1, ash=1, elm=1)), ALL, limits=limits).result
    assert result.verdict is verdict
    assert ("max_variant_options" in result.summary()) == (verdict is Verdict.INSUFFICIENT)


def test_sets_of_one_name_in_two_options_are_both_judged(judge):
    def pane(low):
        return with_options("Pane", "lod", {"high": cube("Leaf"), "low": cube("Leaf", low)}, "high")

    scene = world(with_options("Door", "finish", {"oak": pane(1), "glazed": pane(2)}, "oak"))
    contract = {"variants": "all", "checks": [height("/World/Door/Pane/Leaf")]}
    result = judge(scene, contract).result
    assert result.verdict is Verdict.REJECT
    assert result.summary().startswith("With finish = glazed on /World/Door and lod = low")


def test_sets_side_by_side_are_not_multiplied(judge):
    other = with_options("Lamp", "shade", {"red": cube("Shade"), "blue": cube("Shade")}, "red")
    result = judge(world(f"{door(oak=1, ash=1)}\n{other}"), ALL).result
    assert [len(variant) for variant in result.coverage.inventory.variants_judged] == [1, 1]


def test_an_option_that_does_not_compose_is_not_judged_without_its_parts(judge):
    lost = f'{cube("Leaf")}def "Knob" (references = @./parts.usda@</Absent>)\n{{\n}}'
    scene = world(with_options("Door", "finish", {"oak": cube("Leaf"), "steel": lost}, "oak"))
    result = judge({"scene.usda": scene, "parts.usda": world("")}, ALL).result
    assert result.verdict is Verdict.ERROR
    assert result.summary().startswith("With finish = steel on /World/Door")
    assert "does not compose" in result.summary()
