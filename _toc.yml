format: jb-book
root: book/index
parts:
  - caption: What we found
    chapters:
      - file: book/reference/errata
      - file: book/reference/ledger
      - file: book/reference/tightness
      - file: book/reference/graph
      - file: book/reference/statuses
  - caption: "Part I: Task grammars"
    chapters:
      - file: book/grammars/index
        title: The main results
      - file: book/grammars/a-quotient
      - file: book/grammars/b-reduction
      - file: book/grammars/c-identifiability
      - file: book/grammars/d-testing
      - file: book/grammars/e-contraction
      - file: book/grammars/f-singularity
      - file: book/grammars/g-lower-bounds
      - file: book/grammars/h-benchmark
      - file: book/grammars/i-diagnostics
  - caption: "Part II: Facts in decoders"
    chapters:
      - file: book/facts/index
        title: The main results
      - file: book/facts/a-claims
      - file: book/facts/b-setup
      - file: book/facts/c-identity
      - file: book/facts/d-factorisation
      - file: book/facts/e-localisation
      - file: book/facts/f-upper-theorem
      - file: book/facts/g-lazy-converse
      - file: book/facts/h-deletion
  - caption: Guide
    chapters:
      - file: book/guide/running
      - file: book/guide/checks
      - file: book/guide/scripts
      - file: book/guide/your-appendix
      - file: book/guide/your-task-family
      - file: book/guide/your-facts
      - file: book/guide/benchmark
      - file: book/guide/contributing
      - file: book/guide/limits
      - file: book/guide/performance
  - caption: Reference
    chapters:
      - file: book/reference/notation-grammars
      - file: book/reference/notation-facts
      - file: book/reference/textbook
      - file: book/reference/api
      - file: book/reference/bibliography
