"""`core.revision`."""


def without_covered_assumptions(records):
    return records


def revision_outcome(records, simulation, failures):
    return None
