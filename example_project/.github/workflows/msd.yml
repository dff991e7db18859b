# Copy this to .github/workflows/ at the top of the repository that holds msd.yaml.
# Set the repository variable PYTEST_MSD_URL to your copy of pytest-msd: git+URL@TAG, or a wheel's URL.
name: Model accuracy

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  PYTEST_MSD_URL: ${{ vars.PYTEST_MSD_URL }}

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install "pytest-msd[report] @ ${PYTEST_MSD_URL:?set this variable}"
      - name: Judge the models
        run: >-
          python -m pytest --msd-require-all --junitxml=msd-results/junit.xml
          --msd-html=msd-results/report.html --msd-markdown=msd-results/summary.md
      - name: Show the verdicts on the run's page
        if: ${{ !cancelled() && hashFiles('msd-results/summary.md') != '' }}
        run: cat msd-results/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: msd-results
          path: msd-results/

  # A job of its own, since a reviewer may agree with what it lists.
  audit:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install "pytest-msd @ ${PYTEST_MSD_URL:?set this variable}"
      - name: List what this branch loosens
        run: pytest-msd audit "$(git merge-base "origin/$GITHUB_BASE_REF" HEAD)"
