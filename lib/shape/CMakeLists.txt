xla_dev_layer(shape
  SOURCES layout.cc literal.cc npy.cc primitive_type.cc relayout.cc shape.cc
  PUBLIC xla_dev_base)
