# rattler-build build --recipe packaging/conda --channel conda-forge
package:
  name: weft
  version: 0.1.0

source:
  path: ../..

build:
  script:
    file: build.sh
    env:
      WEFT_EXTRA_FLAGS: ${{ env.get("WEFT_EXTRA_FLAGS", default="") }}

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ compiler("fortran") }}
    - ${{ stdlib("c") }}
    - help2man
    - meson >=1.0
    - ninja
    - pkg-config
    - python >=3.10
  host:
    - cli11
    - fmt 9.*
    - libboost-headers
    - libfabric ==1.22.0 *_2  # a build that has the headers
    - libhwloc
    - libsodium
    - nlohmann_json
    - tsl_robin_map
    # For hwloc's pkg-config file.
    - liblzma-devel
    - libxml2-devel
    - zlib
  run:
    - libhwloc >=2.3,<3
  # Weft is not linked to these. It opens any libfabric that the environment or the host has.
  ignore_run_exports:
    from_package: [fmt, libfabric, libhwloc, liblzma-devel, libxml2-devel, zlib]

tests:
  - files:
      source:
        - docs/examples/ring.py
    requirements:
      run:
        - mpi4py
    script:
      - weftrun -n 2 python docs/examples/ring.py | grep '2 ranks on Weft'

about:
  summary: MPI library that runs programs built for MPICH or Open MPI
