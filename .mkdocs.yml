site_name: sklearn-coevo
theme: readthedocs
nav:
  - Getting started: index.md
  - How it works: how-it-works.md
  - Choosing parameters: parameters.md
  - A price with an interval: price.md
  - A demand forecast: forecast.md
  - Optimising over a simulator: simulator.md
  - Monotone effects: monotone.md
  - Wide tables and text: wide.md
  - Explanation: explanation.md
  - A model that you can read: readable.md
  - Long fits and saved models: long-fits.md
  - Plots: plots.md
  - Export to ONNX: export.md
  - Writing a credit strategy: credit.md
  - The surrogate: surrogate.md
  - A surrogate for any algorithm: surrogate-evaluator.md
  - The paper reproduced: paper.md
  - Benchmarks: benchmarks.md
  - Input and limits: limits.md
  - API reference: api.md
  - For contributors: contributing.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            show_bases: false
            show_root_heading: true
            show_source: false
