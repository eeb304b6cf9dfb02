"""States, connections and layers."""

import pytest

from tests.rules.scenes import CLOCK, STAGE, image, painted, prim, scene, usdz

LAMP = "/World/Lamp.colour"
RED_THEN_GREEN = 'token colour.timeSamples = {0: "red", 2.4: "green"}'
SCHEDULE = [{"time_s": 0, "value": "red"}, {"time_s": 0.1, "value": "green"}]


def answer(record):
    return record.status, record.evidence.code


def lamp(*lines, metadata=CLOCK):
    return scene(prim("Xform", "Lamp", *lines), metadata=metadata)


@pytest.fixture
def timeline(run_check):
    def run(delivery, rows=SCHEDULE):
        asked = {"observed_attribute": LAMP, "start_s": 0, "end_s": 1, "expected_timeline": rows}
        return run_check(delivery, "behavior.state/timeline", **asked)

    return run


def test_a_timeline_is_met_though_its_seconds_round(timeline):
    assert 0.1 * 24 != 2.4
    assert timeline(lamp(RED_THEN_GREEN)).status == "PASS"


def test_a_flicker_between_two_frames_fails_unless_that_row_is_inactive(timeline):
    flicker = lamp(RED_THEN_GREEN.replace("}", ', 12.25: "red", 12.5: "green"}'))
    (fault,) = timeline(flicker).evidence.faults
    assert fault.interval_s == pytest.approx((12.25 / 24, 12.5 / 24))
    assert fault.fix == f'Key {LAMP} to "green" at time code 12.25, and hold it until 12.5.'
    excused = timeline(flicker, [*SCHEDULE, {"time_s": 0.5, "value": "green", "active": False}])
    assert excused.status == "PASS"
    assert "not compared for the 0.5 s" in excused.reason


def test_the_last_moment_counts(timeline):
    assert timeline(lamp(RED_THEN_GREEN.replace("}", ', 24: "red"}'))).status == "FAIL"
    assert timeline(lamp(RED_THEN_GREEN.replace("}", ', 24.01: "red"}'))).status == "PASS"


@pytest.mark.parametrize("key", [7, 11, 13, 19])
def test_a_flicker_is_seen_through_a_layer_on_another_clock(timeline, key):
    keys = f'token colour.timeSamples = {{0: "red", {key}: "off", {key + 1}: "red"}}'
    root = scene(metadata=f"{CLOCK}\nsubLayers = [@./keys.usda@ (offset = 0.1; scale = 0.7)]")
    files = {"scene.usda": root, "keys.usda": lamp(keys, metadata="timeCodesPerSecond = 29.97")}
    assert timeline(files, SCHEDULE[:1]).status == "FAIL"


@pytest.mark.parametrize(
    ("delivery", "code"),
    [
        (lamp(), "value_absent"),
        (scene(metadata=CLOCK), "prim_absent"),
        (lamp("int colour = 1"), "value_not_a_state"),
        (lamp(RED_THEN_GREEN, metadata=STAGE), "clock_absent"),
        (lamp(RED_THEN_GREEN.replace("}", ", 12: None}")), "value_blocked"),
    ],
)
def test_a_state_that_cannot_be_read(timeline, delivery, code):
    assert answer(timeline(delivery)) == ("UNKNOWN", code)


@pytest.mark.parametrize(
    "rows",
    [
        SCHEDULE[1:],
        [*SCHEDULE, SCHEDULE[1]],
        [*SCHEDULE, {"time_s": 2, "value": "red"}],
        [{"time_s": 0, "value": True}],
    ],
)
def test_a_timeline_that_does_not_fit_is_the_contracts_error(timeline, rows):
    assert answer(timeline(lamp(RED_THEN_GREEN), rows)) == ("ERROR", "invalid_field")


@pytest.mark.parametrize(
    ("wanted", "armed", "expected"),
    [
        (RED_THEN_GREEN, " = true", ("PASS", None)),
        ('token colour = "red"', " = true", ("FAIL", "state_differs")),
        ('token colour = "red"', ".timeSamples = {0: true, 2: false}", ("PASS", None)),
        ('token colour = "red"', ".timeSamples = {0: false, 9: true}", ("FAIL", "state_differs")),
        ('token colour = "red"', " = false", ("UNKNOWN", "never_active")),
        ('string colour = "red"', " = true", ("UNKNOWN", "value_not_a_state")),
        (RED_THEN_GREEN, ".timeSamples = {0: true, 9: None}", ("UNKNOWN", "value_blocked")),
    ],
)
def test_agreement(run_check, wanted, armed, expected):
    delivery = lamp(RED_THEN_GREEN, wanted.replace("colour", "wanted"), f"bool armed{armed}")
    asked = {"observed_attribute": LAMP, "start_s": 0, "end_s": 1}
    asked |= {"expected_attribute": "/World/Lamp.wanted", "active_attribute": "/World/Lamp.armed"}
    assert answer(run_check(delivery, "behavior.state/agreement", **asked)) == expected


OUTLET, INLET = "/World/Pump/Out", "/World/Tank/In"
PUMP = {"path": "/World/Pump", "tag": "P-1"}
PUMP["ports"] = [{"path": OUTLET, "name": "discharge", "direction": "out"}]
TANK = {"path": "/World/Tank", "tag": "T-1"}
TANK["ports"] = [{"path": INLET, "name": "fill", "direction": "in"}]
DIAGRAM = {
    "assets": [PUMP, TANK],
    "connections": [{"from": OUTLET, "to": INLET}],
    "tag_attribute": "plant:tag",
    "port_name_attribute": "port",
    "direction_attribute": "flow",
    "connection_relationship": "feeds",
    "allow_extra_connections": False,
    "direction_aliases": {"outlet": "out"},
}
FEEDS = f"rel feeds = <{INLET}>"
_OUT = prim("Xform", "Out", 'string port = "discharge"', 'token flow = "outlet"', FEEDS)
_IN = prim("Xform", "In", 'string port = "fill"', 'token flow = "in"')
PLANT = scene(
    prim("Xform", "Pump", 'string plant:tag = "P-1"', _OUT),
    prim("Xform", "Tank", 'string plant:tag = "T-1"', _IN),
)
TWO_FEEDS = f"rel feeds = [<{INLET}>, </World/Drain>]"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", ("PASS", None)),
        ('"P-1"', '"P-2"', ("FAIL", "label_differs")),
        ('"fill"', '"vent"', ("FAIL", "label_differs")),
        ('flow = "in"', 'flow = "outlet"', ("FAIL", "label_differs")),
        (FEEDS, "", ("FAIL", "connection_absent")),
        (FEEDS, TWO_FEEDS, ("FAIL", "connection_extra")),
        ('"In" ()', '"In" (active = false)', ("FAIL", "equipment_absent")),
        ('string port = "fill"', "", ("UNKNOWN", "label_unreadable")),
        ('string port = "fill"', "int port = 1", ("UNKNOWN", "label_unreadable")),
        ('port = "fill"', 'port.timeSamples = {0: "fill"}', ("UNKNOWN", "label_unreadable")),
    ],
)
def test_a_plant_against_its_diagram(run_check, old, new, expected):
    record = run_check(PLANT.replace(old, new), "process.connections/match", **DIAGRAM)
    assert answer(record) == expected


def test_extra_connections_may_be_allowed_and_a_stray_feeder_is_named(run_check):
    stray = prim("Xform", "Hose", FEEDS) + '\ndef Xform "Tank"'
    plant = PLANT.replace(FEEDS, TWO_FEEDS).replace('def Xform "Tank"', stray)
    asked = DIAGRAM | {"allow_extra_connections": True}
    record = run_check(plant, "process.connections/match", **asked)
    assert record.status == "PASS"
    assert "/World/Hose" in record.evidence.unchecked[0]


@pytest.mark.parametrize(
    "wrong",
    [
        {"assets": [PUMP, TANK, TANK]},
        {"assets": [PUMP, TANK | {"path": "/World/Tan"}]},
        {"connections": [{"from": INLET, "to": OUTLET}]},
        {"connections": [{"from": OUTLET, "to": "/World/Drain"}]},
        {"connections": DIAGRAM["connections"] * 2},
    ],
)
def test_a_diagram_that_could_not_be_built_is_the_contracts_error(run_check, wrong):
    record = run_check(PLANT, "process.connections/match", **DIAGRAM | wrong)
    assert answer(record) == ("ERROR", "invalid_field")


def with_a_spare(metadata, name="spare.usda"):
    """The spare layer is reached only through a variant that is not selected."""
    options = f'variantSet "fit" = {{\n"bare" {{\n}}\n"spare" (references = @./{name}@) {{\n}}\n}}'
    chosen = 'variants = { string fit = "bare" }\nvariantSets = "fit"'
    spare = scene(metadata=metadata)
    if name.endswith(".usdz"):
        outer = scene(metadata=f"{STAGE}\nsubLayers = [@./inner.usda@]")
        spare = usdz({"outer.usda": outer, "inner.usda": spare})
    return {"scene.usda": scene(prim("Xform", "Part", options, metadata=chosen)), name: spare}


@pytest.mark.parametrize("name", ["spare.usda", "spare.usdz"])
@pytest.mark.parametrize(
    ("metadata", "strict", "expected"),
    [
        (STAGE, True, ("PASS", None)),
        (STAGE.replace("1", "0.01"), False, ("FAIL", "metadata_differs")),
        ("metersPerUnit = 1", True, ("FAIL", "metadata_absent")),
        ("metersPerUnit = 1", False, ("UNKNOWN", "metadata_absent")),
    ],
)
def test_every_layer_must_state_its_units(run_check, name, metadata, strict, expected):
    asked = {"meters_per_unit": 1, "up_axis": "Z", "require_authored_on_every_layer": strict}
    record = run_check(with_a_spare(metadata, name), "usd.layers/metadata", **asked)
    assert answer(record) == expected


TILES = painted("asset inputs:file = @./wood.<UDIM>.png@")


@pytest.mark.parametrize(
    ("files", "status"),
    [
        (with_a_spare(STAGE), "PASS"),
        (with_a_spare(STAGE, "spare.usdz"), "PASS"),
        ({"scene.usdz": usdz({"a.usda": painted(), "maps/wood.png": image()})}, "PASS"),
        ({"scene.usda": TILES, "wood.1001.png": image(), "wood.1002.png": image()}, "PASS"),
        ({"scene.usda": TILES, "wood.1001.png": image(), "wood.1500.png": image()}, "UNKNOWN"),
        ({"scene.usda": painted()}, "UNKNOWN"),
    ],
    ids=["variant", "package", "packed root", "tiles", "a tile that OpenUSD skips", "absent"],
)
def test_openusd_must_find_the_files_that_were_admitted(run_check, files, status):
    assert run_check(files, "usd.layers/dependencies").status == status
