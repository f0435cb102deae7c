// What crosses between C++ and Rust. `src/lib.rs` declares the same, and the library's `Patch` explains each field.
#pragma once

#include <cstddef>
#include <cstdint>

namespace eggcombine {

template <typename T> struct Slice {
  const T *Start;
  size_t Length;

  const T *begin() const { return Start; }
  const T *end() const { return Start + Length; }
  const T &operator[](size_t Index) const { return Start[Index]; }
};

constexpr uint32_t None = UINT32_MAX;

struct Made {
  uint32_t Anchor, Original;
};

struct Patch {
  /// Ends in a NUL.
  Slice<char> Text;
  Slice<uint32_t> Inputs, Labels;
  Slice<Made> Instructions;
  Slice<uint32_t> ChangedUses, Replaced, Removed;
};

struct Combiner;
struct Listener;

/// Null if the parameters are wrong, which the listener has been told.
extern "C" const Combiner *eggcombine_combiner(Listener *, Slice<char> Parameters);
extern "C" void eggcombine_optimize(Listener *, const Combiner *, Slice<char> Text, Slice<uint32_t> Uses,
                                    bool WantsRemarks);

} // namespace eggcombine
