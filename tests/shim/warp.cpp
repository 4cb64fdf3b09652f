// Which lane holds which element is not taken from the kernels. The layouts are those that NVIDIA's
// CuTe gives in mma_traits_sm75.hpp, mma_traits_sm80.hpp and copy_traits_sm75.hpp.
#include "tests/shim/warp.hpp"

#include <bitset>
#include <cstring>

#include "base/vectorized.hpp"
#include "tests/shim/lanes.hpp"
#include "tests/shim/machine.hpp"

namespace relspace::shim {
namespace {

using cuda::Fragments;
using cuda::Piece;

const auto bytes_a = layout({{4, 64}, {8, 1}, {4, 16}, {2, 8}, {2, 256}});   // 16 by 32
const auto bytes_b = layout({{4, 32}, {8, 1}, {4, 8}, {2, 128}});            // 8 by 32
const auto halves_a = layout({{4, 32}, {8, 1}, {2, 16}, {2, 8}, {2, 128}});  // 16 by 16
const auto halves_b = layout({{4, 16}, {8, 1}, {2, 8}, {2, 64}});            // 8 by 16
const auto sums_c = layout({{4, 32}, {8, 1}, {2, 16}, {2, 8}});              // 16 by 8
const auto turing_ab = layout({{4, 32}, {8, 1}, {4, 8}});                    // 8 by 16
const auto turing_c = layout({{4, 16}, {8, 1}, {2, 8}});                     // 8 by 8

struct Exchange {
  void* result;
  const void* value;
  size_t bytes;
  int mask;

  static void run(const Lanes& lanes) {
    for (int lane = 0; lane < 32; ++lane) {
      const auto& own = of<Exchange>(lanes, lane);
      const auto& other = of<Exchange>(lanes, lane ^ own.mask);
      if (other.mask != own.mask || other.bytes != own.bytes) fault("lanes differ in an exchange");
      std::memcpy(own.result, other.value, own.bytes);
    }
  }
};

struct Broadcast {
  void* result;
  const void* value;
  size_t bytes;
  int source;

  static void run(const Lanes& lanes) {
    for (int lane = 0; lane < 32; ++lane) {
      const auto& own = of<Broadcast>(lanes, lane);
      const auto& other = of<Broadcast>(lanes, own.source);
      if (other.bytes != own.bytes) fault("lanes differ in a broadcast");
      std::memcpy(own.result, other.value, own.bytes);
    }
  }
};

struct Vote {
  bool value;
  unsigned* ballot;

  static void run(const Lanes& lanes) {
    unsigned all = 0;
    for (int lane = 0; lane < 32; ++lane) all |= unsigned{of<Vote>(lanes, lane).value} << lane;
    for (int lane = 0; lane < 32; ++lane) *of<Vote>(lanes, lane).ballot = all;
  }
};

struct Load {
  std::uint32_t* words;
  const Piece* piece;

  // The 32 pieces, end to end, go out in words: one to each lane, four times over.
  static void run(const Lanes& lanes) {
    std::bitset<32> banks;
    for (int lane = 0; lane < 32; ++lane) {
      const auto* address = reinterpret_cast<const std::byte*>(of<Load>(lanes, lane).piece);
      const auto offset = static_cast<size_t>(address - shared_memory.data());
      if (offset >= shared_memory.size() || offset % 16 != 0) fault("ldmatrix has a bad address");
      banks.set(lane / 8 * 8 + offset / 16 % 8);
    }
    if (!banks.all()) fault("ldmatrix has a bank conflict");
    for (int word = 0; word < 128; ++word) {
      of<Load>(lanes, word).words[word / 32] = of<Load>(lanes, word / 4).piece->words[word % 4];
    }
  }
};

struct TuringProduct {
  int* sums[2];
  std::uint32_t a;
  std::uint32_t b;

  static void run(const Lanes& lanes) {
    int a[128];
    int b[128];
    for (int i = 0; i < 128; ++i) {
      a[turing_ab[i]] = static_cast<int>(of<TuringProduct>(lanes, i).a >> (i / 32 * 8) & 255);
      b[turing_ab[i]] = static_cast<int>(of<TuringProduct>(lanes, i).b >> (i / 32 * 8) & 255);
    }
    for (int i = 0; i < 64; ++i) {
      int& sum = *of<TuringProduct>(lanes, i).sums[i / 32];
      for (int k = 0; k < 16; ++k) sum += a[turing_c[i] % 8 + 8 * k] * b[turing_c[i] / 8 + 8 * k];
    }
  }
};

template <class Operand>
struct Product {
  static constexpr int depth = 32 / sizeof(Operand);
  using Wide = decltype(widened(Operand{}));

  cuda::Sums<cuda::SumOf<Operand>>& sums;
  const Fragments& a;
  const Fragments& b;

  // An operand of `height` rows, from the lanes' words that start at `first_word`.
  template <int height>
  static void gather(const Lanes& lanes, const std::vector<int>& indices, int first_word,
                     Wide (&columns)[depth][64], int first_row) {
    for (unsigned lane = 0; lane < 32; ++lane) {
      const Product& own = of<Product>(lanes, lane);
      Operand values[height * depth / 32];
      std::memcpy(values, &(height == 16 ? own.a : own.b)[first_word / 4][first_word % 4],
                  sizeof values);
      for (unsigned v = 0; v < std::size(values); ++v) {
        const unsigned index = indices[lane + 32 * v];
        columns[index / height][first_row + index % height] = widened(values[v]);
      }
    }
  }

  static void run(const Lanes& lanes) {
    if (machine.architecture < 80) fault("this mma needs compute capability 8.0");
    Wide a[depth][64];
    Wide b[depth][64];
    for (int m = 0; m < 4; ++m)
      gather<16>(lanes, depth == 32 ? bytes_a : halves_a, 4 * m, a, 16 * m);
    for (int n = 0; n < 8; ++n) gather<8>(lanes, depth == 32 ? bytes_b : halves_b, 2 * n, b, 8 * n);
    Wide c[64][64];
    for (int j = 0; j < 64; ++j) multiply_column(a, b, j, c[j]);
    for (unsigned i = 0; i < 128; ++i) {
      auto& sums = of<Product>(lanes, i).sums;
      const int row = sums_c[i] % 16;
      const int column = sums_c[i] / 16;
      for (int m = 0; m < 4; ++m) {
        for (int n = 0; n < 8; ++n) add(sums[m][n][i / 32], c[8 * n + column][16 * m + row]);
      }
    }
  }

  RELSPACE_VECTORIZED static void multiply_column(const Wide (&a)[depth][64],
                                                  const Wide (&b)[depth][64], int j, Wide* out) {
    Wide column[64]{};
    for (int k = 0; k < depth; ++k) {
      for (int i = 0; i < 64; ++i) column[i] += a[k][i] * b[k][j];
    }
    std::memcpy(out, column, sizeof column);
  }
};

struct NarrowProduct {
  float (&sums)[4][4];
  const std::uint32_t (&a)[4];
  const std::uint32_t (&b)[4][2];

  static double value(const std::uint32_t* words, int number) {
    return from_bfloat16(words[number / 2] >> (number % 2 * 16) & 0xffff);
  }

  RELSPACE_VECTORIZED static void multiply(const double (&a)[256], const double (&b)[4][128],
                                           double (&c)[4][128]) {
    for (int column = 0; column < 32; ++column) {
      double sums[16]{};
      for (int k = 0; k < 16; ++k) {
        for (int row = 0; row < 16; ++row)
          sums[row] += a[16 * k + row] * b[column / 8][8 * k + column % 8];
      }
      std::memcpy(&c[column / 8][column % 8 * 16], sums, sizeof sums);
    }
  }

  static void run(const Lanes& lanes) {
    if (machine.architecture < 80) fault("this mma needs compute capability 8.0");
    double a[256];
    double b[4][128];
    double c[4][128];
    for (int i = 0; i < 256; ++i) a[halves_a[i]] = value(of<NarrowProduct>(lanes, i).a, i / 32);
    for (int n = 0; n < 4; ++n) {
      for (int i = 0; i < 128; ++i)
        b[n][halves_b[i]] = value(of<NarrowProduct>(lanes, i).b[n], i / 32);
    }
    multiply(a, b, c);
    for (int n = 0; n < 4; ++n) {
      for (int i = 0; i < 128; ++i)
        add(of<NarrowProduct>(lanes, i).sums[n][i / 32], c[n][sums_c[i]]);
    }
  }
};

}  // namespace

void exchange(void* result, const void* value, size_t bytes, int mask) {
  meet(Exchange{result, value, bytes, mask});
}

void broadcast(void* result, const void* value, size_t bytes, int lane) {
  meet(Broadcast{result, value, bytes, lane});
}

unsigned ballot(bool value) {
  unsigned all = 0;
  meet(Vote{value, &all});
  return all;
}

bool any_lane(bool value) { return ballot(value) != 0; }

void load_matrices(std::uint32_t (&words)[4], const Piece* piece) { meet(Load{words, piece}); }

void multiply_8x8(int& even, int& odd, std::uint32_t a, std::uint32_t b) {
  meet(TuringProduct{{&even, &odd}, a, b});
}

void multiply_16x32(float (&sums)[4][4], const std::uint32_t (&a)[4],
                    const std::uint32_t (&b)[4][2]) {
  meet(NarrowProduct{sums, a, b});
}

template <class Operand>
void multiply_64x64(cuda::Sums<cuda::SumOf<Operand>>& sums, const Fragments& a,
                    const Fragments& b) {
  meet(Product<Operand>{sums, a, b});
}

template void multiply_64x64<std::uint8_t>(cuda::Sums<int>&, const Fragments&, const Fragments&);
template void multiply_64x64<cuda::Float16>(cuda::Sums<float>&, const Fragments&, const Fragments&);
template void multiply_64x64<cuda::BFloat16>(cuda::Sums<float>&, const Fragments&,
                                             const Fragments&);

}  // namespace relspace::shim
