add_custom_command(
  OUTPUT xla.pb.cc xla.pb.h DEPENDS formats/xla.proto
  COMMAND ${XLA_DEV_PROTOC} --proto_path=${CMAKE_CURRENT_SOURCE_DIR}/formats --cpp_out=. xla.proto)
add_library(xla_dev_protos STATIC xla.pb.cc)
target_include_directories(xla_dev_protos SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(xla_dev_protos PUBLIC PkgConfig::protobuf-lite)
target_compile_options(xla_dev_protos PRIVATE -O0 -w)

xla_dev_unit(formats -O1
  SOURCES array.cc formats/compile_options.cc formats/dataflow.cc
          formats/hlo_proto.cc formats/sharding.cc formats/jax_export.cc
          formats/mlir_bytecode.cc formats/read_program.cc
          profile/capture.cc profile/module_facts.cc profile/xspace.cc
  LINK xla_dev_protos PkgConfig::re2)
target_include_directories(xla_dev_formats SYSTEM PRIVATE ${XLA_DEV_FLATBUFFERS_HEADERS})

if(XLA_DEV_HAS_PJRT)
  xla_dev_unit(pjrt -O1
    SOURCES api/api.cc api/api_client.cc api/contract.cc api/describe.cc
            api/profiler.cc stepper.cc
    LINK xla_dev_pjrt_header)
else()
  xla_dev_unit(pjrt -O1 SOURCES api/no_header.cc stepper.cc)
endif()
