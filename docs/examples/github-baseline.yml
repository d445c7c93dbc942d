name: Judge report against main

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  pull-requests: write

jobs:
  report:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      # Run your evaluation here, so that it leaves its judgments in judgments/.
      - name: Fetch the latest report of main
        if: github.event_name == 'pull_request'
        uses: actions/cache/restore@v5
        with:
          path: baseline
          key: judge-baseline-${{ github.event.pull_request.base.sha }}
          restore-keys: judge-baseline-
      - id: report
        uses: OWNER/evalarc-report@main
        with:
          files: judgments/
          args: --omit-text --max-flip-chance 0.05
          baseline: ${{ github.event_name == 'pull_request' && 'baseline' || '' }}
          output: ${{ github.event_name == 'push' && 'baseline' || 'report' }}
          comment: true
      - name: Keep it for later pull requests
        if: ${{ !cancelled() && github.event_name == 'push' && steps.report.outputs.report != '' }}
        uses: actions/cache/save@v5
        with:
          path: baseline
          key: judge-baseline-${{ github.sha }}
