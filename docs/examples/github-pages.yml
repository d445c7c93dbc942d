# Needs a branch gh-pages, which keeps the earlier reports, and Pages set to "GitHub Actions".
name: Judge reports site

on:
  push:
    branches: [main]

permissions:
  contents: write
  pages: write
  id-token: write

concurrency: judge-reports-site

jobs:
  publish:
    runs-on: ubuntu-latest
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/checkout@v6
        with:
          ref: gh-pages
          path: site
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install git+https://github.com/OWNER/evalarc-report@main
      # Run your evaluation here, so that it leaves its judgments in judgments/.
      - name: Add this commit's report
        run: |
          evalarc-report trace-stability judgments/ --omit-text -o report
          evalarc-report site report --name "${GITHUB_SHA:0:12}" --overwrite -o site
      - name: Keep it
        working-directory: site
        run: |
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          git add --all
          git diff --cached --quiet || git commit -m "Add the report of $GITHUB_SHA"
          git push
      - uses: actions/upload-pages-artifact@v4
        with:
          path: site
      - id: deploy
        uses: actions/deploy-pages@v4
