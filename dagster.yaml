# For `dagster dev -w workspace.yaml` with no DAGSTER_HOME. `acceptance up` writes its own.
telemetry:
  enabled: false
nux:
  enabled: false
