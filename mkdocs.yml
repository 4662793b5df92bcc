site_name: nnrt
site_dir: build/site
use_directory_urls: false
hooks: [docs/hooks.py]
exclude_docs: "*.py*"

theme: { name: readthedocs, navigation_depth: 2 }

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

markdown_extensions:
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [build/api]
          options:
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            show_root_heading: true
            show_source: false

nav:
  - index.md
  - tutorial.md
  - choosing.md
  - Using models:
      - running-models.md
      - building-graphs.md
      - dynamic-shapes.md
      - transformers.md
      - gpu.md
      - serving.md
  - Quantizing:
      - quantization.md
      - comparing.md
      - targets.md
      - microcontrollers.md
  - Extending:
      - plugins.md
      - conformance.md
  - Reference:
      - api.md
      - operations.md
      - point-clouds.md
      - regions.md
      - binary-op.md
      - rounding.md
      - arithmetic-rules.md
      - file-formats.md
      - onnx.md
      - environment.md
  - The project:
      - performance.md
      - platforms.md
      - architecture.md
      - development.md
