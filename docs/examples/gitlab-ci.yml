default:
  image: python:3.12
  before_script:
    - pip install git+https://github.com/OWNER/evalarc-report@main

judge-report:
  stage: test
  script:
    # Run your evaluation here, so that it leaves its judgments in judgments/.
    - evalarc-report trace-stability judgments/ --max-flip-chance 0.05 --junit judge.xml -o report
  artifacts:
    when: always
    expose_as: Judge report
    paths: [report/index.html]
    reports:
      junit: judge.xml

pages:
  stage: deploy
  needs: []
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: judge-reports-site
  # The cache carries the earlier reports. If it is cleared, the site starts again.
  cache:
    key: judge-reports-site
    paths: [public/]
  script:
    # Run your evaluation here, or name the job that does under `needs`.
    - evalarc-report trace-stability judgments/ --omit-text -o shared-report
    - evalarc-report site shared-report --name "$CI_COMMIT_SHORT_SHA" --overwrite -o public
  artifacts:
    paths: [public/]
