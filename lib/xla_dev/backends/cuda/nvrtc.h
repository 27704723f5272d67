#pragma once

#include <cstddef>
#include <string>

#include <absl/status/statusor.h>

namespace xla_dev::cuda {

// The run-time compiler, set up for one kind of GPU. Thread-safe.
class Nvrtc {
 public:
  // `capability` is 90 for 9.0. Unimplemented if there is no NVRTC that can serve.
  static absl::StatusOr<Nvrtc> Load(int driver_version, int capability);

  // "NVRTC 13.0 sm_90".
  const std::string& version() const { return version_; }

  // An image for cuModuleLoadData.
  absl::StatusOr<std::string> Compile(const std::string& source) const;

 private:
  // As in nvrtc.h, which a machine that builds this need not have. 0 is success.
  using Program = void*;
  struct Functions {
    int (*version)(int* major, int* minor);
    int (*count_architectures)(int*);
    int (*list_architectures)(int*);
    int (*create)(Program*, const char* source, const char* name, int headers, const char* const*,
                  const char* const*);
    int (*destroy)(Program*);
    int (*compile)(Program, int count, const char* const* options);
    const char* (*describe_error)(int);
  };
  struct Output {
    int (*size)(Program, size_t*);
    int (*copy)(Program, char*);

    std::string Of(Program program) const;
  };

  Nvrtc() = default;

  Functions functions_{};
  Output log_{};
  Output image_{};
  std::string architecture_;
  bool has_own_cache_ = false;
  std::string version_;
};

}  // namespace xla_dev::cuda
