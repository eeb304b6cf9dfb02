"""Drafts and audits of what is drawn: doors, characters and variants."""

from acceptance_pipeline import Verdict, evaluate
from acceptance_pipeline.authoring.audit.auditor import audit
from acceptance_pipeline.authoring.draft.contract import draft
from acceptance_pipeline.fixtures import character
from tests.authoring.doors import HEADER, box, door, wrapping_keys
from tests.authoring.scenes import holes, mended, saved
from tests.evaluation.scenes import entry


def contract_of(drafted, folder):
    assert drafted.verdict is Verdict.ACCEPT, drafted.obstacle
    (folder / "draft.yaml").write_text(drafted.text)
    return folder / "draft.yaml"


def failing(delivery, contract):
    checks = evaluate(delivery, contract).result.checks
    return {record.id for record in checks if record.stands_in_the_way}


def cabinet(glazed_height_m):
    return f"""{HEADER}
def Xform "root" (
    variants = {{
        string finish = "oak"
    }}
    prepend variantSets = "finish"
) {{
    variantSet "finish" = {{
        "oak" {{ {box("Body", (0, 0, 0), (1, 0.5, 2))}
        }}
        "glazed" {{ {box("Body", (0, 0, 0), (1, 0.5, glazed_height_m))}
        }}
    }}
}}
"""


def test_a_draft_refuses_a_door_that_rubs_or_is_short_and_takes_a_renamed_one(deliver, tmp_path):
    delivery = deliver(door())
    contract = contract_of(draft(delivery), tmp_path)
    assert failing(deliver(door(width_m=0.909)), contract) == {"door.clears-frame"}
    assert "door.size" in failing(deliver(door(height_m=2)), contract)
    assert failing(deliver(door(name="Door_001")), contract) == set()
    found = audit(delivery, contract)
    assert holes(found) == set()
    assert found.conclusion().startswith("No hole")


def test_a_wrap_in_the_sample_is_a_warning_and_never_a_requirement(deliver, tmp_path):
    drafted = draft(deliver(door(keys=wrapping_keys(True))))
    assert any("wraps" in warning for warning in drafted.warnings)
    clean = deliver(door(keys=wrapping_keys(False)))
    assert failing(clean, contract_of(drafted, tmp_path)) == set()


def test_a_door_that_goes_into_its_frame_is_a_warning(deliver):
    drafted = draft(deliver(door(width_m=0.95)))
    assert drafted.verdict is Verdict.ACCEPT
    assert any("door.outside-frame" in warning for warning in drafted.warnings)


def test_variants_are_all_judged_unless_the_sample_differs_among_them(deliver, tmp_path):
    contract = contract_of(draft(deliver(cabinet(2))), tmp_path)
    assert evaluate(deliver(cabinet(1.5)), contract).verdict is Verdict.REJECT
    uneven = draft(deliver(cabinet(1.5)))
    assert "\n# variants: all\n" in uneven.text
    assert "glazed" in uneven.warnings[-1]


def test_a_contract_on_the_clock_alone_has_holes_in_all_that_is_drawn(deliver, tmp_path):
    clock = entry("clock", "motion.timing/clock", duration_s=2, tolerance_s=0.01)
    delivery, contract = deliver(door()), saved(tmp_path, {"checks": [clock]})
    found = audit(delivery, contract)
    assert holes(found) >= {"resized", "inside_out", "mesh_frozen", "part_detached"}
    assert holes(audit(delivery, mended(contract, found, tmp_path))) == set()


def test_a_broken_variant_is_a_hole_until_all_are_judged(deliver, tmp_path):
    size = entry("size", "geometry.asset/size", height_m=[1.9, 2.1])
    found = audit(deliver(cabinet(2)), saved(tmp_path, {"checks": [size]}))
    assert ("variant_broken" in holes(found), found.variants) == (True, "all")
    again = audit(deliver(cabinet(2)), saved(tmp_path, {"checks": [size], "variants": "all"}))
    assert "variant_broken" not in holes(again)


def test_what_no_control_touched_is_named_and_never_called_whole(deliver, tmp_path):
    delivery = deliver(door())
    found = audit(delivery, contract_of(draft(delivery), tmp_path), most_parts=1)
    assert (found.holes, found.untouched) == (0, ("/root/Frame",))
    assert "no hole" not in found.conclusion().lower()
    assert "/root/Frame" in found.conclusion()


def test_a_walk_is_drafted_whole_and_a_contract_on_its_floor_has_holes(tmp_path):
    (lane,) = character.LANES
    for each in lane.deliveries:
        (tmp_path / each.name).mkdir()
        each.write(tmp_path / each.name)
    contract = contract_of(draft(tmp_path / "walks"), tmp_path)
    assert any("planted" in name for name in failing(tmp_path / "slides", contract))
    assert any("outside" in name for name in failing(tmp_path / "sinks", contract))
    assert any("planted" in warning for warning in draft(tmp_path / "slides").warnings)

    floor = entry("floor", "geometry.asset/size", path="/World/Floor", longest_m=[0, 99])
    found = audit(tmp_path / "walks", saved(tmp_path, {"checks": [floor]}))
    assert holes(found) >= {"foot_slides", "mesh_frozen"}
    assert any("foot_slides" in each.closes for each in found.suggestions)


def test_a_floor_beneath_the_same_skel_root_is_no_part_of_the_character(deliver, tmp_path):
    def as_gltf_lays_it_out(variant):
        text = character.character_scene(variant).replace('SkelRoot "Walker"', 'Xform "Walker"')
        return deliver(text.replace('Xform "World"', 'SkelRoot "World"'))

    contract = contract_of(draft(as_gltf_lays_it_out("walks")), tmp_path)
    assert "walker.planted" in failing(as_gltf_lays_it_out("slides"), contract)
