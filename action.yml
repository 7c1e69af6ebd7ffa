name: repro triage
description: Says for each failure in a test log whether the pull request caused it, in one comment.

inputs:
  log:
    description: The file that holds the output of the build and of lit
    required: true
  base:
    description: The commit before the change
    default: ${{ github.event.pull_request.base.sha }}
  head:
    description: The commit that the log is from
    default: HEAD
  source:
    description: The llvm-project checkout, which must have both commits
    default: .
  base-toolchain:
    description: Tools that are built from the base, such as a build folder. By default they are built.
  head-toolchain:
    description: The same for the head
  server:
    description: A repro server, for the history of other changes and for links
  server-token:
    description: A token of that server
  name:
    description: Tells this job's comment and history from those of other jobs
    default: ${{ github.job }}
  number:
    description: The pull request to comment on
    default: ${{ github.event.pull_request.number }}
  github-token:
    description: "It needs `pull-requests: write`"
    default: ${{ github.token }}
  repro:
    description: The repro program
    default: repro

runs:
  using: composite
  steps:
    - shell: bash
      run: python3 "$GITHUB_ACTION_PATH/scripts/action.py"
      env:
        INPUTS: ${{ toJSON(inputs) }}
