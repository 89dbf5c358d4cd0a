# rattler-build build --recipe packaging/conda --channel conda-forge
context:
  version: "0.3.3"

package:
  name: seqsluice
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - packaging/install.sh "$PREFIX"
    - cp "$PREFIX/share/licenses/seqsluice/THIRD-PARTY" .

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ stdlib('c') }}
    - ${{ compiler('rust') }}

tests:
  - script: packaging/main-jobs.sh examples
    files:
      source:
        - examples/
        - packaging/main-jobs.sh

about:
  summary: Small streaming genomics filters that use an NVIDIA GPU where it pays
  license: MIT OR Apache-2.0
  license_file:
    - LICENSE-APACHE
    - LICENSE-MIT
    - THIRD-PARTY
