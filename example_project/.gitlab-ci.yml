# Copy this to the top of the repository that holds msd.yaml.
# Then fill in PYTEST_MSD_URL.
variables:
  # Your copy of pytest-msd, as git+URL@TAG or a wheel's URL. It is written here, since
  # a merge request does not get the project's protected variables.
  PYTEST_MSD_URL: ""

workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

default:
  image: python:3.13
  before_script:
    - python -m pip install "pytest-msd[report] @ ${PYTEST_MSD_URL:?fill it in at the top of this file}"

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
    # Merged results hold the target's latest commit, whose changes are not the request's.
    - pytest-msd audit "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
