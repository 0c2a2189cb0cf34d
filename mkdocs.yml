site_name: cugraph-sampling
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another site
use_directory_urls: false
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., kernels]
          options:
            filters: ["!^_", "^__(getitem|call)__$", "!^(DGLGraph|MultiLayerNeighborSampler)$"]
            inherited_members: true
            show_root_heading: true
            show_source: false
            show_bases: false
            show_signature_annotations: false
            merge_init_into_class: true
            docstring_options: {warn_missing_types: false}
nav:
  - index.md
  - tutorial.md
  - How to:
      - how-to/install.md
      - how-to/graphs.md
      - how-to/tables.md
      - how-to/train.md
      - how-to/links.md
      - how-to/subgraphs.md
      - how-to/serve.md
      - how-to/compile.md
      - how-to/gpu.md
      - how-to/scale.md
      - how-to/dgl.md
      - how-to/pyg.md
      - how-to/cugraph.md
  - Explanation:
      - explanation/guarantees.md
      - explanation/architecture.md
      - explanation/cuda.md
      - explanation/benchmarks.md
  - Reference:
      - reference/sampling.md
      - reference/loader.md
      - reference/layers.md
      - reference/predicting.md
      - reference/files.md
      - reference/store.md
      - reference/command-line.md
      - reference/generator.md
      - reference/api.md
