xla_dev_unit(system -O1
  SOURCES command_line.cc filter.cc git.cc output_file.cc running_clock.cc
          stop_signal.cc subprocess.cc supervisors.cc text_file.cc
  LINK PkgConfig::glib-2.0 PkgConfig::re2 PkgConfig::zlib)
