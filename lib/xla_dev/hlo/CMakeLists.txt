xla_dev_layer(hlo
  SOURCES array_shapes.cc attribute_parser.cc check_results.cc evaluate_dot.cc evaluate_element.cc
          evaluate_movement.cc evaluate_reduce.cc evaluator.cc module.cc opcode.cc other_formats.cc pad_window.cc
          parser.cc scanner.cc shape_parser.cc tiles.cc verifier.cc
  PUBLIC xla_dev_shape)
