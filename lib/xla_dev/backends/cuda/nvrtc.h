#pragma once

#include <cstddef>
#include <string>

#include <absl/status/statusor.h>
#include <nvrtc.h>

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
  // The log and the images are all read in the same two steps.
  struct Output {
    decltype(&nvrtcGetProgramLogSize) size;
    decltype(&nvrtcGetProgramLog) copy;

    std::string Of(nvrtcProgram program) const;
  };

  Nvrtc() = default;

  decltype(&nvrtcCreateProgram) create_ = nullptr;
  decltype(&nvrtcDestroyProgram) destroy_ = nullptr;
  decltype(&nvrtcCompileProgram) compile_ = nullptr;
  decltype(&nvrtcGetErrorString) describe_error_ = nullptr;
  Output log_{};
  Output image_{};
  std::string architecture_;
  bool has_own_cache_ = false;
  std::string version_;
};

}  // namespace xla_dev::cuda
