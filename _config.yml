title: Proofbook
author: the Proofbook project
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [".*", "**/.*", _build, venv, dist, lib, tests, README.md]

execute:
  execute_notebooks: cache  # force runs every notebook; "off" previews the site from the stored outputs
  timeout: 1800
  stderr_output: error

parse:
  myst_enable_extensions: [colon_fence, dollarmath]

sphinx:
  recursive_update: true
  extra_extensions: [sphinx-mathjax-offline, sphinx.ext.autodoc, proofbook.site]
  config:
    proofbook_results: book/reference/results.tsv
    proofbook_apart: [book/guide/*]
    proofbook_require_checks: true
    proofbook_scripts_only: true
    proofbook_preview: true
    proofbook_verdicts: book/reference/statuses
    proofbook_notation:
      book/grammars: book/reference/notation-grammars
      book/facts: book/reference/notation-facts
    autodoc_member_order: bysource
    autodoc_typehints: none
    myst_heading_anchors: 3
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    html_use_index: false
    html_theme_options:
      navbar_persistent: []  # otherwise the menu button does nothing on a phone
      use_fullscreen_button: false
      back_to_top_button: false  # it covers the text on a phone
