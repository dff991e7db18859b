# Copy this to .github/workflows/ at the top of the repository that holds msd.yaml.
# Then fill in PYTEST_MSD_URL.
name: Model accuracy

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  # Your copy of pytest-msd, as git+URL@TAG or a wheel's URL. It is written here, since
  # a pull request from a fork gets none of the repository's variables.
  PYTEST_MSD_URL: ""

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install "pytest-msd[report] @ ${PYTEST_MSD_URL:?fill it in at the top of this file}"
      - name: Judge the models
        run: >-
          python -m pytest --msd-require-all --junitxml=msd-results/junit.xml
          --msd-html=msd-results/report.html --msd-markdown=msd-results/summary.md
      - name: Show the verdicts on the run's page
        if: ${{ !cancelled() && hashFiles('msd-results/summary.md') != '' }}
        run: cat msd-results/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: msd-results
          path: msd-results/

  # A job of its own, since a reviewer may agree with what it lists.
  audit:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install "pytest-msd @ ${PYTEST_MSD_URL:?fill it in at the top of this file}"
      - name: List what this branch loosens
        run: pytest-msd audit "$(git merge-base "origin/$GITHUB_BASE_REF" HEAD)"
