#pragma once

#include "tests/fake_cuda/card.h"

namespace fake_cuda {

// When a card was under full load: it had work in the last 100 ms, and its latest matrix product
// was one of cuBLAS. Processes share this through a file in the current folder.
class LoadHistory {
 public:
  explicit LoadHistory(const Card& card);
  LoadHistory(const LoadHistory&) = delete;
  LoadHistory& operator=(const LoadHistory&) = delete;
  ~LoadHistory();

  void NoteProduct(bool by_cublas);
  void NoteWork();
  double ShareOfLastSecond() const;

 private:
  struct Page;
  Page* page_;
};

}  // namespace fake_cuda
