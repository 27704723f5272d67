xla_dev_layer(shape
  SOURCES affine.cc closeness.cc element.cc layout.cc literal.cc npy.cc primitive_type.cc random_literal.cc
          relayout.cc shape.cc
  PUBLIC xla_dev_base)
