// Modes of this thread's floating-point arithmetic, each for as long as an object exists.
#pragma once

#include <cstdint>

namespace nnrt::NNRT_ISA {

template <uint32_t Bits>
class Mode {
#ifdef __SSE__
 public:
  Mode() { set(saved_ | Bits); }
  ~Mode() { set(saved_); }

 private:
  // No load or store may cross it, and with them no arithmetic on what is in memory.
  static void set(uint32_t control) { asm volatile("ldmxcsr %0" : : "m"(control) : "memory"); }

  const uint32_t saved_ = __builtin_ia32_stmxcsr();
#endif
};

// Results that would be subnormal may be zero. An x86 core may take a hundred cycles over each.
using FlushToZero = Mode<0x8000>;

#ifdef NNRT_HAS_ROUNDING_DOWN
// In place of rounding to the nearest, which all other kernels take for granted.
using RoundDown = Mode<0x2000>;
#endif

}  // namespace nnrt::NNRT_ISA
