# What scripts/package builds the wheel with. A manylinux_2_28 wheel may need only the glibc and the
# C++ library of RHEL 8.
channels:
  - conda-forge
dependencies:
  - sysroot_linux-64 =2.28
  - gxx_linux-64 =14
  - cmake >=3.22
  - ninja
  - pkg-config
  - python =3.12
  - python-build
  - auditwheel
  - wheel

  # Code from CUDA 12 loads on the drivers of CUDA 12 and 13.
  - cuda-version =12.9
  - cuda-nvcc-impl
  - cuda-cudart-dev
  - cuda-nvrtc-dev
  - libcublas-dev

  # Later builds of these need a newer C++ library.
  - benchmark =1.6.1
  - libabseil-static =20220623
  - libprotobuf =3.21.10
  - re2 =2022.06.01

  - cli11
  - eigen
  - flatbuffers
  - fmt
  - glib
  - libboost-headers
  - libhwy
  - libnuma
  - nlohmann_json
  - zlib
