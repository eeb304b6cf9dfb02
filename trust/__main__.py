"""`python -m trust` runs both campaigns, and exits 1 on a wrong verdict or too many UNKNOWN."""

import argparse
import math
import sys
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path

import trust.probes  # noqa: F401
from trust.campaigns import CAMPAIGNS, TRIALS_A_ROUND, run_rounds
from trust.probe import PROBES

MOST_UNDECIDED = 0.05
MOST_SHOWN_A_CHECK = 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0, help="the first round's")
    parser.add_argument("--check", default="*", help="a glob on pack/check")
    parser.add_argument("--keep", type=Path, help="a folder for the trials that found something")
    options = parser.parse_args()
    probes = [probe for probe in PROBES if fnmatch(probe.check, options.check)]
    if not probes:
        parser.error(f"no probe matches {options.check}")
    rounds = math.ceil(options.trials / TRIALS_A_ROUND / len(probes))
    seeds = range(options.seed, options.seed + rounds)
    trials, shown = [], Counter()
    for trial in run_rounds(probes, seeds, options.keep):
        trials.append(trial)
        shown[trial.check, trial.finding] += 1
        if trial.finding and shown[trial.check, trial.finding] <= MOST_SHOWN_A_CHECK:
            print(f"{trial.finding}: {trial.name} ({trial.dialect}): {trial.reason}")
    print(f"\n{'':10}trials  wrong ACCEPT  wrong REJECT  sound, undecided  other than plain")
    for campaign in CAMPAIGNS:
        print_row(campaign, [trial for trial in trials if trial.campaign == campaign])
    return print_row("all", trials)


def print_row(label, trials):
    """Returns whether these trials miss the targets."""
    counts = Counter(trial.finding for trial in trials)
    undecided = counts["sound, undecided"] / max(sum(not trial.faulty for trial in trials), 1)
    differing = sum(trial.plain not in (None, trial.answer) for trial in trials)
    print(
        f"{label:9}{len(trials):7,}{counts['wrong ACCEPT']:14,}{counts['wrong REJECT']:14,}"
        f"{undecided:18.2%}{differing:18,}"
    )
    return bool(counts["wrong ACCEPT"] or counts["wrong REJECT"] or undecided >= MOST_UNDECIDED)


if __name__ == "__main__":
    sys.exit(main())
