#pragma once

#include <map>
#include <string>
#include <vector>

namespace fake_cuda {

// What a real NVML gave for one call, as scripts/capture/nvml.py saved it.
struct RecordedAnswer {
  int code = 0;
  std::vector<std::string> outputs;  // The bytes behind each pointer.
};

// By the function's name and its numbers, such as "nvmlDeviceGetClockInfo 1".
using RecordedAnswers = std::map<std::string, RecordedAnswer>;

// The answers of the GPU with NVML's index `gpu`, in the text of a recording.
RecordedAnswers ParseRecordedAnswers(const std::string& text, int gpu);

}  // namespace fake_cuda
