channels:
  - conda-forge
  - nodefaults
dependencies:
  - openjdk=17
  - maven=3.9
