"""`python -m benchmarks [AREA]...` prints each ratio beside its target."""

import importlib
import sys
import tempfile
from pathlib import Path


def main():
    found = sorted(
        path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*")
    )
    missed = 0
    for area in sys.argv[1:] or found:
        module = importlib.import_module(f"benchmarks.bench_{area}")
        with tempfile.TemporaryDirectory() as scratch:
            for ratio in module.measure(Path(scratch)):
                target = f"{'>=' if ratio.at_least else '<='} {ratio.target:g}"
                mark = "ok" if ratio.met else "MISS"
                print(f"{mark:4} {ratio.value:7.3g} {target:7} {area}: {ratio.name}", flush=True)
                if ratio.detail:
                    print(f"{'':21}{ratio.detail}", flush=True)
                missed += not ratio.met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
