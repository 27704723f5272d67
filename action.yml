name: xla-dev gate
description: Fails a pull request that makes benchmarks slower, and says why in one comment.
inputs:
  run:
    description: The command that runs the benchmarks, or one command on each line. No shell reads it.
    required: true
  build:
    description: A bash script that builds each side, in a fresh worktree.
  harness:
    description: What `run` is. The default is `benchmark`, for Google Benchmark. The others are `pytest` and `command`.
  flags:
    description: More flags for `xla-dev gate`, such as `--threshold 10% --budget 30m`.
  base-ref:
    description: What to compare with. By default, the target of the pull request or the merge queue.
  name:
    description: Names the comment and the artifact. By default each job, also of a matrix, has its own.
    default: ${{ github.job }}-${{ strategy.job-index }}
  working-directory:
    description: The folder of the checkout, or of the project in it, where `build` and `run` start.
    default: .
  wheel:
    description: The path or URL of xla-dev's wheel. By default, that of this action's release.
  token:
    description: Writes the comment. Leave it empty for no comment.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - name: Install xla-dev
      shell: bash
      env:
        WHEEL: ${{ inputs.wheel }}
        RELEASES: ${{ github.server_url }}/${{ github.action_repository }}/releases/download
      run: |
        version=$(sed -n 's/^project(XlaDev VERSION \([0-9.]*\).*/\1/p' "$GITHUB_ACTION_PATH/CMakeLists.txt")
        released=$RELEASES/v$version/xla_dev-$version-py3-none-manylinux_2_28_x86_64.whl
        python=python3
        python3 -I -m pip --version || python=/usr/bin/python3  # An environment of uv's has no pip.
        PIP_REQUIRE_VIRTUALENV=0 PIP_USER=0 \
          "$python" -I -m pip install --quiet --upgrade --target "$RUNNER_TEMP/xla-dev" "${WHEEL:-$released}"
        echo "$RUNNER_TEMP/xla-dev/bin" >> "$GITHUB_PATH"
    - name: Gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        XLA_DEV_CI_RUN: ${{ inputs.run }}
        XLA_DEV_CI_BUILD: ${{ inputs.build }}
        XLA_DEV_CI_HARNESS: ${{ inputs.harness }}
        XLA_DEV_CI_FLAGS: ${{ inputs.flags }}
        XLA_DEV_CI_BASE_REF: ${{ inputs.base-ref }}
      run: exec python3 -I "$GITHUB_ACTION_PATH/python/xla_dev/ci.py" gate
    - name: Comment
      if: ${{ !cancelled() && inputs.token }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        XLA_DEV_CI_NAME: ${{ inputs.name }}
        XLA_DEV_CI_TOKEN: ${{ inputs.token }}
      run: python3 -I "$GITHUB_ACTION_PATH/python/xla_dev/ci.py" comment
    - uses: actions/upload-artifact@v6
      if: ${{ !cancelled() }}
      continue-on-error: true  # The verdict is the gate's, with or without an artifact.
      with:
        name: xla-dev-${{ inputs.name }}
        path: ${{ inputs.working-directory }}/xla-dev-reports
        if-no-files-found: ignore
        overwrite: true
