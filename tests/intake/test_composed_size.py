import pytest

from acceptance_pipeline import Limits
from tests.examples import CLOCK_CONTRACT, scene


def multiplying(levels, arc="references = </L{}>"):
    """Ten prims on each level, each of which brings the whole of the next."""
    text = ""
    for level in range(levels):
        parts = "".join(f'def "p{n}" ({arc.format(level + 1)}) {{\n}}\n' for n in range(10))
        text += f'class "L{level}" {{\n{parts}}}\n'
    return text + f'class "L{levels}" {{\n}}\n'


def chain(links, nested):
    line = 'class "L{}" {{\ndef "a" (references = </L{}>) {{\n}}\n}}\n'
    line = line if nested else 'class "L{}" (references = </L{}>) {{\n}}\n'
    return "".join(line.format(n, n + 1) for n in range(links)) + f'class "L{links}" {{\n}}\n'


def using(classes):
    return scene('def "Top" (references = </L0>) {\n}') + classes


def in_variant(selected):
    options = 'variantSet "v" = {\n"few" {\n}\n"many" (references = @a.usda@</L0>) {\n}\n}'
    metadata = f'variants = {{string v = "{selected}"}}\nvariantSets = "v"'
    root = scene(f'def "Top" ({metadata}) {{\n{options}\n}}')
    return {"scene.usda": root, "a.usda": "#usda 1.0\n" + multiplying(8)}


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        (using(multiplying(8)), "max_prims"),
        (using(multiplying(8, "inherits = </L{}>")), "max_prims"),
        (using(multiplying(8, "payload = @./scene.usda@</L{}>")), "max_prims"),
        (in_variant("many"), "max_prims"),
        (scene('def "a" {\n' * 20_000 + "}\n" * 20_000), "max_prim_depth"),
        (scene('def "a" {\n' * 1_500 + "}\n" * 1_500), "max_prim_depth"),
        (using(chain(2_000, nested=True)), "max_prim_depth"),
        (using(chain(2_000, nested=False)), "max_layer_depth"),
    ],
    ids=["references", "inherits", "payloads", "variant", "text", "deep", "nested", "chained"],
)
def test_what_would_not_compose_in_time_is_refused_first(judge, files, limit):
    limits = Limits(check_timeout_s=30, max_memory_bytes=2**30)
    refusal = judge(files, CLOCK_CONTRACT, limits=limits).result.checks[0]
    assert (refusal.evidence.code, limit in refusal.reason) == ("limit_exceeded", True)


def test_an_option_that_would_not_compose_in_time_is_refused_before_it_is_selected(judge):
    limits = Limits(check_timeout_s=30, max_memory_bytes=2**30)
    result = judge(in_variant("few"), {**CLOCK_CONTRACT, "variants": "all"}, limits=limits).result
    assert result.summary().startswith("With v = many on /World/Top")
    assert "max_prims" in result.summary()


@pytest.mark.parametrize("files", [using(multiplying(3)), in_variant("few")], ids=["few", "unused"])
def test_a_scene_within_the_limit_is_admitted(judge, files):
    result = judge(files, CLOCK_CONTRACT, limits=Limits(max_prims=1_200)).result
    assert result.verdict == "ACCEPT_FOR_USE"
