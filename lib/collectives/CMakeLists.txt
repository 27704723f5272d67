if(XLA_DEV_HAS_GLOO)
  set(on_host gloo_clique.cc)
else()
  set(on_host no_gloo.cc)
endif()
xla_dev_unit(collectives -O2
  SOURCES clique.cc key_value_store.cc nccl_clique.cc ${on_host}
  LINK PkgConfig::re2 xla_dev_gloo)
target_compile_options(xla_dev_collectives PRIVATE -ftree-vectorize)  # The sums of an all-reduce.
set_target_properties(xla_dev_collectives PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
