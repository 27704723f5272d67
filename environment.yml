# Builds and tests xla-dev without root: see docs/guides/installing.md.
name: xla-dev
channels:
  - conda-forge
dependencies:
  # What is built against this sysroot starts on glibc 2.28, as RHEL 8 has it.
  - sysroot_linux-64 =2.28
  - gxx_linux-64 >=13
  - ccache
  - cmake >=3.22
  - ninja
  - pip
  - pkg-config

  - benchmark
  - cli11
  - eigen
  - flatbuffers
  - fmt
  - glib
  - libabseil
  - libboost-headers
  - libhwy
  - libnuma
  - libprotobuf
  - nlohmann_json
  - re2
  - zlib

  # For the tests.
  - gmock
  - gtest
  - rapidcheck
  - git
  - hyperfine
  - jq
  - jsonschema
  - numpy
  - openmpi
  - pandas
  - procps-ng
  - pytest
  - pytest-benchmark
  - pytest-cov
  - pyyaml
  - python >=3.11
  - scipy
