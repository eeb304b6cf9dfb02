import pytest

SCAN = "film.source/determinism"


@pytest.mark.parametrize(
    "line",
    [
        "x = Math.random();",
        "const roll = Math.random; // for later",
        "Math['random']()",
        "window.setTimeout (draw, 16)",
        "t = performance?.now()",
        "seed = +new Date()",
        "seed = +new Date;",
        "stamp = Date();",
        "id = crypto.randomUUID();",
        "crypto.getRandomValues(bytes);",
        "url = 'a // b'; x = Math.random();",
        "glob = 'a /* b'; x = Math.random(); // */",
        "x = `${Math.random()}`;",
        "link = <a>https://a.b {Date.now()}</a>;",
        "x = Math\n  .random();",
        "const { floor, random, sin } = Math;",
        "card.style.transition = 'all 1s';",
        "a { transition-duration: 1s }",
        "<style>a { transition : all 1s }</style>",
    ],
)
def test_an_offence_is_named(run_check, line):
    record = run_check({"src/a/film.js": f"// one\r\n{line}\r\n"}, SCAN, sources=["src/**/*.js"])
    assert record.status == "FAIL"
    assert "src/a/film.js, line 2" in record.reason


def test_exemptions_are_listed_and_comments_are_not_calls(run_check):
    source = "// Avoid Math.random here.\nsetInterval(draw); // preview-only\nnew Date(0);\n"
    files = {"film.js": source, "tools/serve.js": "Date.now()"}
    record = run_check(files, SCAN, sources=["*.js"])
    assert record.status == "PASS"
    exemption = {"file": "film.js", "line": 2, "uses": "setInterval"}
    assert record.evidence.observations["exemptions"] == [exemption]


def test_comments_of_every_kind_are_no_calls(run_check):
    files = {
        "a.js": "x = 1; // Math.random()\n/*\nsetTimeout(f)\n*/ new  Date(0); f(/* Date() */);\n",
        "b.ts": "/** Never Date.now(). */\nlet at: Date = fixed;\n",
        "c.html": "<!-- Date.now() -->\n<script>\n// Math.random()\n</script>\n",
        "d.css": "/* transition: all 1s */ * { transition: none !important; }",
    }
    assert run_check(files, SCAN, sources=["*"]).status == "PASS"


def test_each_offence_is_a_fault_at_its_line(run_check):
    source = "/*\n*/ Date.now(); Math.random();\n\nsetTimeout(f);"
    faults = run_check({"a.js": source}, SCAN, sources=["*.js"]).evidence.faults
    assert [fault.authored.property for fault in faults] == ["line 2", "line 4"]


def test_an_exemption_covers_one_line_however_lines_end(run_check):
    files = {"film.js": "// preview-only\rDate.now()\r"}
    assert run_check(files, SCAN, sources=["*.js"]).status == "FAIL"


def test_every_glob_must_find_source(run_check):
    record = run_check({"film.js": "", "lib/a.png": ""}, SCAN, sources=["*.js", "lib/*"])
    assert record.status == "UNKNOWN"
    assert "lib/*" in record.reason


def test_a_matching_file_that_was_not_read_is_named(run_check):
    files = {"src/film.js": "", "src/render.py": "random.random()"}
    assert "src/render.py" in run_check(files, SCAN, sources=["src/*"]).evidence.does_not_prove
