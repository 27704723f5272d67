# A GitLab component: fails a merge request that makes benchmarks slower, and says why in one comment.
spec:
  inputs:
    wheel:
      description: The path or URL of xla-dev's wheel.
    run:
      description: The command that runs the benchmarks, or one command on each line. No shell reads it.
    build:
      description: A bash script that builds each side, in a fresh worktree.
      default: ""
    harness:
      description: What `run` is. The default is `benchmark`, for Google Benchmark. The others are `pytest` and `command`.
      default: ""
    flags:
      description: More flags for `xla-dev gate`, such as `--threshold 10% --budget 30m`.
      default: ""
    name:
      description: Names the job and its comment. Each gate of one merge request needs its own.
      default: gate
    image:
      description: An image with bash, git, python3, pip and what `build` needs.
      default: python:3.13
    stage:
      default: test
---
"$[[ inputs.name ]]":
  stage: $[[ inputs.stage ]]
  image: $[[ inputs.image ]]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: recursive
    XLA_DEV_CI_WHEEL: $[[ inputs.wheel ]]
    XLA_DEV_CI_HARNESS: $[[ inputs.harness ]]
    # Not expanded, so that $PWD and the like reach the shell that builds each side.
    XLA_DEV_CI_RUN: {value: "$[[ inputs.run ]]", expand: false}
    XLA_DEV_CI_BUILD: {value: "$[[ inputs.build ]]", expand: false}
    XLA_DEV_CI_FLAGS: {value: "$[[ inputs.flags ]]", expand: false}
  script:
    - tool=$CI_PROJECT_DIR.tmp/xla-dev
    - PIP_REQUIRE_VIRTUALENV=0 PIP_USER=0 python3 -I -m pip install --quiet --upgrade --target "$tool" "$XLA_DEV_CI_WHEEL"
    - PATH=$tool/bin:$PATH python3 -I "$tool/xla_dev/ci.py" gate
  after_script:
    - python3 -I "$CI_PROJECT_DIR.tmp/xla-dev/xla_dev/ci.py" comment
  artifacts:
    when: always
    paths: [xla-dev-reports]
    reports: {junit: xla-dev-reports/gate.xml}
