site_name: pytest-msd
theme:
  name: readthedocs
  # It would be fetched from another site.
  highlightjs: false
extra_css: [site.css]

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - A crop suite: guides/crop-suite.md
      - A flux tower: guides/flux-tower.md
      - Stations on a grid: guides/stations.md
      - A variety trial: guides/trial.md
      - Many basins: guides/many-basins.md
      - CI: guides/ci.md
  - Reference:
      - Setting up a gate:
          - Cases: cases.md
          - msd.yaml: yaml.md
          - Periods: periods.md
          - Choosing a gate: choosing-a-gate.md
          - Command line: cli.md
      - Reading files:
          - File formats: formats.md
          - Simulators: simulators.md
          - Grids: grids.md
      - Living with a gate:
          - Reading a failure: failures.md
          - What a change did: causes.md
          - Baselines and history: baselines.md
          - Reports: reports.md
          - Audit: audit.md
      - Methods:
          - Statistics: statistics.md
          - Validation methods: validation.md
          - Trials: trials.md
          - Python API: api.md
      - About the project:
          - Performance: performance.md
          - Other tools: alternatives.md
          - Architecture: architecture.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: {returns_multiple_items: false, returns_named_value: false}
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
