name: kube-rehearse
description: Says what a Kubernetes upgrade or policy change will break, in the job's summary
inputs:
  args:
    description: The arguments of `kube-rehearse check`, quoted as for a shell but not expanded
    required: true
  sarif:
    description: A file to write a SARIF report to as well
    default: ""
outputs:
  exit-code:
    description: 0 if nothing breaks, 1 if something does, 2 for bad input, 3 if something could not be read or judged
    value: ${{ steps.check.outputs.exit-code }}
  markdown:
    description: The path of the report, sized for a pull-request comment
    value: ${{ steps.check.outputs.markdown }}
runs:
  using: composite
  steps:
    - id: check
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action.sh"'
      env:
        ARGS: ${{ inputs.args }}
        SARIF: ${{ inputs.sarif }}
