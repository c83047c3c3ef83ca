name: spgbench check
description: Fails a pull request that makes a PostgreSQL index build slower or worse, and says why.
branding:
  icon: activity
  color: blue

inputs:
  config:
    description: The file of benchmarks.
    default: spgbench.toml
  base:
    description: The commit to compare with. By default it is the pull request's base.
  postgresql:
    description: The major version to compile an extension against, in place of the file's server.
  shard:
    description: Check only the Ith of N parts of the benchmarks, written as I/N.
  strict:
    description: Whether a rule that cannot be decided fails the job.
    default: "true"
  name:
    description: Tells several checks of one pull request apart. Each has its own comment and artifact.
  comment:
    description: Whether to comment on the pull request.
    default: "true"
  token:
    description: Writes the comment. Only that step gets it.
    default: ${{ github.token }}
  version:
    description: The release of spgbench to install. By default it is the action's own tag.
  sha256:
    description: The checksum that the release's tarball must have, beside the published one.

outputs:
  result:
    description: pass, fail, inconclusive or error.
    value: ${{ steps.check.outputs.result }}
  folder:
    description: The folder of results.
    value: ${{ steps.plan.outputs.folder }}

# Inputs reach the scripts only as variables, so that no shell reads them as code.
runs:
  using: composite
  steps:
    - id: plan
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/plan"'
      env:
        ACTION_REF: ${{ github.action_ref }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_POSTGRESQL: ${{ inputs.postgresql }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_VERSION: ${{ inputs.version }}

    - id: binary
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.plan.outputs.compiled }}
        key: ${{ steps.plan.outputs.compiled-key }}
    - id: install
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install-spgbench"'
      env:
        COMPILED: ${{ steps.plan.outputs.compiled }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_VERSION: ${{ inputs.version }}
        TARBALL_URL: ${{ steps.plan.outputs.tarball-url }}
    - if: steps.install.outputs.is-new == 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.plan.outputs.compiled }}
        key: ${{ steps.plan.outputs.compiled-key }}

    - shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install-tools"'
      env:
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_POSTGRESQL: ${{ inputs.postgresql }}

    - uses: actions/cache/restore@v4
      with:
        path: ${{ steps.plan.outputs.cache }}
        key: ${{ steps.plan.outputs.cache-key }}
        restore-keys: ${{ steps.plan.outputs.cache-prefix }}
    - id: check
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/check"'
      env:
        FOLDER: ${{ steps.plan.outputs.folder }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_POSTGRESQL: ${{ inputs.postgresql }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_STRICT: ${{ inputs.strict }}
        SPGBENCH_CACHE: ${{ steps.plan.outputs.cache }}
    - uses: actions/cache/save@v4
      with:
        path: ${{ steps.plan.outputs.cache }}
        key: ${{ steps.plan.outputs.cache-key }}

    # A full quota of artifacts says nothing about the pull request.
    - id: upload
      continue-on-error: true
      uses: actions/upload-artifact@v4
      with:
        name: ${{ steps.plan.outputs.id }}
        path: ${{ steps.plan.outputs.folder }}
        overwrite: true
    - if: ${{ !cancelled() && steps.plan.outcome == 'success' }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/report"'
      env:
        ARTIFACT_URL: ${{ steps.upload.outputs.artifact-url }}
        EXIT_CODE: ${{ steps.check.outputs.exit-code }}
        FOLDER: ${{ steps.plan.outputs.folder }}
        ID: ${{ steps.plan.outputs.id }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
