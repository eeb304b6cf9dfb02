load_from:
  - python_module:
      module_name: acceptance_pipeline.definitions
      location_name: acceptance_pipeline
