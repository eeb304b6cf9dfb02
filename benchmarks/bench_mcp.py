"""A second `check` of a small scene through the MCP server, against a cold `acceptance check`.

Wall times, the best of five of each. Both write the report and its pictures.
"""

import asyncio
import shutil
import time

from mcp import Client, StdioServerParameters

from acceptance_pipeline.fixtures.example import FOLDER
from acceptance_pipeline.fixtures.panel import panel_scene
from benchmarks.ratio import PROGRAM, Ratio, run, wall_s


async def warm_s(scratch):
    server = StdioServerParameters(command=str(PROGRAM), args=["mcp"], cwd=scratch)
    times_s = []
    async with Client(server) as client:
        for _ in range(6):
            started_s = time.perf_counter()
            arguments = {"delivery": "panel.usda", "contract": "panel.yaml"}
            result = await client.call_tool("check", arguments)
            times_s.append(time.perf_counter() - started_s)
            assert result.structured_content["verdict"] == "ACCEPT_FOR_USE"
    return min(times_s[1:])


def measure(scratch):
    (scratch / "panel.usda").write_text(panel_scene())
    shutil.copy(FOLDER / "contracts" / "panel.yaml", scratch)
    words = [PROGRAM, "check", scratch / "panel.usda", "--contract", scratch / "panel.yaml"]
    cold = wall_s(lambda: run(*words), repeats=5)
    warm = asyncio.run(warm_s(scratch))
    name = "a second check through the server / a cold check"
    yield Ratio(name, warm / cold, 0.25, f"{warm:.3f} s against {cold:.2f} s")
