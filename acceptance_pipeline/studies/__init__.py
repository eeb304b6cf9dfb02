"""Questions beyond one verdict: cohorts, contract audits and drafts."""
