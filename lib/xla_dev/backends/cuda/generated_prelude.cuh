// What generated kernels use, beside float16.h and scalar_math.h.

using namespace xla_dev;
using namespace xla_dev::scalar;

constexpr unsigned kWarp = 32;

#define EACH_SLOT _Pragma("unroll") for (unsigned k = 0; k < kSlots; ++k)

// Gives `total` to each of the kLanes threads that share a row, from the parts that they hold.
// Every thread of the block must come here.
#define REDUCE_ROW(T, Combine, total)                                                  \
  {                                                                                    \
    for (unsigned step = 1; step < kLanes && step < kWarp; step *= 2) {                \
      const T other = __shfl_xor_sync(0xffffffff, +total, step);                       \
      total = Combine<T>(total, other);                                                \
    }                                                                                  \
    if constexpr (kLanes > kWarp) {                                                    \
      __shared__ T parts[kThreads / kWarp];                                            \
      if (threadIdx.x % kWarp == 0) parts[threadIdx.x / kWarp] = total;                \
      __syncthreads();                                                                 \
      const T* const own = parts + threadIdx.x / kLanes * (kLanes / kWarp);            \
      total = own[0];                                                                  \
      for (unsigned i = 1; i < kLanes / kWarp; ++i) total = Combine<T>(total, own[i]); \
    }                                                                                  \
  }

struct Strides {
  int64_t batch, row, column;
};

template <typename T>
inline T Same(T value) {
  return value;
}

// A block of kThreads computes one square of the result, and each thread a 4 by 4 grid within it.
template <typename T, typename Element, T (*kWiden)(Element)>
inline void TiledMatMul(const Element* lhs, Strides left, const Element* rhs, Strides right,
                        T* result, int64_t m, int64_t n, int64_t k) {
  constexpr int kSide = 16;
  constexpr int kEach = kMatMulTile / kSide;
  constexpr int kDepth = 16;
  static_assert(kSide * kSide == kThreads);
  // One more than is used, so that a column does not lie in a single bank.
  __shared__ T a[kDepth][kMatMulTile + 1];
  __shared__ T b[kDepth][kMatMulTile + 1];

  const int64_t across = (n + kMatMulTile - 1) / kMatMulTile;
  const int64_t down = (m + kMatMulTile - 1) / kMatMulTile;
  const int64_t batch = blockIdx.x / across / down;
  const int64_t top = blockIdx.x / across % down * kMatMulTile;
  const int64_t start = blockIdx.x % across * kMatMulTile;
  const int x = threadIdx.x % kSide;
  const int y = threadIdx.x / kSide;

  T sums[kEach][kEach] = {};
  for (int64_t done = 0; done < k; done += kDepth) {
    for (int i = 0; i < kEach; ++i) {
      const int64_t row = top + i * kSide + y;
      const int64_t column = start + i * kSide + x;
      a[x][i * kSide + y] =
          row < m && done + x < k
              ? kWiden(lhs[batch * left.batch + row * left.row + (done + x) * left.column])
              : 0;
      b[y][i * kSide + x] =
          column < n && done + y < k
              ? kWiden(rhs[batch * right.batch + (done + y) * right.row + column * right.column])
              : 0;
    }
    __syncthreads();
    for (int d = 0; d < kDepth; ++d) {
      for (int i = 0; i < kEach; ++i) {
        for (int j = 0; j < kEach; ++j) {
          sums[i][j] = fma(a[d][i * kSide + y], b[d][j * kSide + x], sums[i][j]);
        }
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < kEach; ++i) {
    for (int j = 0; j < kEach; ++j) {
      const int64_t row = top + i * kSide + y;
      const int64_t column = start + j * kSide + x;
      if (row < m && column < n) result[(batch * m + row) * n + column] = sums[i][j];
    }
  }
}
