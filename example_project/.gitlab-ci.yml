# Copy this to the top of the repository that holds msd.yaml.
# Set the CI/CD variable PYTEST_MSD_URL to your copy of pytest-msd: git+URL@TAG, or a wheel's URL.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

default:
  image: python:3.13
  before_script:
    - python -m pip install "pytest-msd[report] @ ${PYTEST_MSD_URL:?set this variable}"

gate:
  script:
    - >-
      python -m pytest --msd-require-all --junitxml=msd-results/junit.xml
      --msd-html=msd-results/report.html --msd-markdown=msd-results/summary.md
  artifacts:
    when: always
    expose_as: Model accuracy
    paths: [msd-results/]
    reports:
      junit: msd-results/junit.xml

# A job of its own, since a reviewer may agree with what it lists.
audit:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    - pytest-msd audit "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
