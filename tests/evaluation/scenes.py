"""Constructed scenes and checks for the tests of the engine."""

HEADER = """#usda 1.0
(
    defaultPrim = "World"
    metersPerUnit = 1
    upAxis = "Z"
    timeCodesPerSecond = 24
    startTimeCode = 101
    endTimeCode = 149
)
"""


def world(body, header=HEADER):
    return f'{header}\ndef Xform "World"\n{{\n{body}\n}}\n'


def cube(name, size=1):
    return f'def Cube "{name}"\n{{\n double size = {size}\n}}\n'


def entry(check_id, name, **parameters):
    pack, check = name.split("/")
    return {"id": check_id, "pack": pack, "check": check, "parameters": parameters}


def height(path, size_m=1, check_id="height"):
    sizes = [None, None, size_m]
    return entry(
        check_id,
        "brief.measurements/bounds",
        path=path,
        time_code=101,
        size_m=sizes,
        tolerance_m=0.01,
    )
