site_name: plateread
site_dir: build/site
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false

hooks: [tools/mkdocs_hooks.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            show_root_heading: true
            show_source: false
            heading_level: 3

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/read-from-python.md
      - tutorials/benchmark-a-dataset.md
      - tutorials/write-a-stage.md
  - Reading:
      - api.md
      - cli.md
      - regions.md
      - batch.md
      - video.md
      - redaction.md
  - Known plates:
      - memory.md
      - watch-list.md
      - server.md
      - gate.md
  - Stages and models:
      - stages.md
      - classical.md
      - extending.md
      - training.md
      - models.md
  - Measurement:
      - evaluation.md
      - benchmarks.md
  - Project:
      - reference.md
      - architecture.md
      - CHANGELOG.md
