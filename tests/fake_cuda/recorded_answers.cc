#include "tests/fake_cuda/recorded_answers.h"

#include <sstream>

#include "tests/fake_cuda/settings.h"

namespace fake_cuda {

RecordedAnswers ParseRecordedAnswers(const std::string& text, int gpu) {
  RecordedAnswers answers;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream columns(line);
    int index = 0;
    std::string call;
    RecordedAnswer answer;
    if (!(std::getline(columns >> index >> std::ws, call, '\t') >> answer.code))
      Breach("FAKE_CUDA: a recorded answer is damaged: " + line);
    if (index != gpu) continue;
    for (std::string digits; columns >> digits;) {
      std::string& bytes = answer.outputs.emplace_back();
      for (size_t i = 0; i < digits.size(); i += 2)
        bytes += static_cast<char>(std::stoi(digits.substr(i, 2), nullptr, 16));
    }
    answers[call] = answer;
  }
  return answers;
}

}  // namespace fake_cuda
