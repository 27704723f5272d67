xla_dev_layer(system
  SOURCES channel.cc command_line.cc filter.cc orphans.cc running_clock.cc stop_signal.cc
          subprocess.cc text_file.cc uncaught.cc
  PUBLIC xla_dev_base PkgConfig::re2
  PRIVATE PkgConfig::glib-2.0 PkgConfig::zlib)
