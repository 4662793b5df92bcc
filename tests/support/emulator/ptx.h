// The meaning of the PTX instructions that nnrt's kernels use, after NVIDIA's "Parallel Thread
// Execution ISA". ptx.py calls each by its opcode, with a trailing underscore.
#pragma once

#pragma GCC visibility push(default)
#include "machine.h"
extern "C" void __tsan_read_range(void*, unsigned long);
extern "C" void __tsan_write_range(void*, unsigned long);
extern "C" int fesetround(int);
#pragma GCC visibility pop

// Instructions stay out of line, which keeps the long functions quick to compile.
#define OP(...)          \
  template <__VA_ARGS__> \
  __attribute__((noinline))

namespace ptx {

// clang-format off
using u8 = unsigned char; using u16 = unsigned short; using u32 = unsigned; using u64 = unsigned long;
using s8 = signed char; using s16 = short; using s32 = int; using s64 = long;
using b8 = u8; using b16 = u16; using b32 = u32; using b64 = u64;
using f16 = _Float16; using f32 = float; using f64 = double; using pred = bool;
// clang-format on

template <class T>
constexpr bool kFloat = T(0.5) == 0.5;
template <class T>
constexpr bool kSigned = T(-1) < 0;
template <class T>
constexpr int kBits = 8 * sizeof(T);

// An untyped register. It starts with a pattern that exposes reads before writes.
struct Register {
  u64 bits = 0x5a5a5a5a5a5a5a5a;

  Register() = default;
  template <class T>
  Register(T value) {
    if constexpr (!kFloat<T>) {
      bits = value;
    } else {
      bits = 0;
      __builtin_memcpy(&bits, &value, sizeof value);
    }
  }
  operator bool() const { return bits; }
  template <class T>
  operator T() const {
    T value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
  }
};

struct Vector {
  int count;
  Register at[4];
};

// Arithmetic on a GPU gives one canonical NaN, except in float64.
template <class T>
Register result(T value) {
  if constexpr (kFloat<T> && sizeof(T) < 8) {
    if (value != value) return sizeof(T) == 4 ? 0x7fffffff : 0x7fff;
  }
  return value;
}

template <class T>
T flushed(T x) {
  return __builtin_fabs(x) < (sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022) ? __builtin_copysign(0, x) : x;
}

template <class T>
T fused(T a, T b, T c, int rounding = 0) {
  if (rounding) fesetround(rounding);
  const volatile T first = a,
                   sum = sizeof(T) == 4 ? __builtin_fmaf(first, b, c) : __builtin_fma(first, b, c);
  if (rounding) fesetround(0);
  return sum;
}
constexpr int kDown = 0x400, kTowardZero = 0xc00;

#define UNARY(name, ...) \
  OP(class T) Register name##_(T a) { return result<T>(__VA_ARGS__); }
#define BINARY(name, ...) \
  OP(class T) Register name##_(T a, T b) { return result<T>(__VA_ARGS__); }
#define TERNARY(name, ...) \
  OP(class T) Register name##_(T a, T b, T c) { return result<T>(__VA_ARGS__); }
#define COMPARE(name, ...) \
  OP(class T) Register setp_##name##_(T a, T b) { return __VA_ARGS__; }

UNARY(abs, kFloat<T> ? T(__builtin_fabs(a)) : a < 0 ? -a : a)
UNARY(neg, -a)
UNARY(not, sizeof(T) == 1 ? !a : ~a)
UNARY(sqrt, __builtin_sqrt(a))
UNARY(rcp, 1 / a)
UNARY(ex2_approx_ftz, flushed(__builtin_exp2f(a)))
UNARY(popc, __builtin_popcountl(a))
UNARY(clz, a ? __builtin_clzl(a) + kBits<T> - 64 : kBits<T>)
UNARY(bfind_shiftamt, a ? __builtin_clzl(a) + kBits<T> - 64 : -1)
BINARY(add, a + b)
BINARY(add_rz, fused<T>(a, 1, b, kTowardZero))
BINARY(sub, a - b)
BINARY(mul, a* b)
BINARY(mul_lo, a* b)
BINARY(mul_hi, static_cast<unsigned __int128>(a) * b >> kBits<T>)
BINARY(div_approx, a / b)
BINARY(rem, b == 0 ? -1 : static_cast<__int128>(a) % b)
BINARY(and, a& b)
BINARY(or, a | b)
BINARY(xor, a ^ b)
BINARY(min, b < a || a != a ? b : a)
BINARY(max, b > a || a != a ? b : a)
BINARY(min_NaN, b < a || b != b ? b : a)
BINARY(max_NaN, b > a || b != b ? b : a)
BINARY(copysign, __builtin_copysign(b, a))
TERNARY(fma, fused(a, b, c))
TERNARY(fma_rm, fused(a, b, c, kDown))
TERNARY(fma_rz, fused(a, b, c, kTowardZero))
TERNARY(mad_lo, a* b + c)
COMPARE(eq, a == b)
COMPARE(ne, a<b || a> b)
COMPARE(lt, a < b)
COMPARE(le, a <= b)
COMPARE(gt, a > b)
COMPARE(ge, a >= b)
COMPARE(equ, !(a < b || a > b))
COMPARE(neu, a != b)
COMPARE(ltu, !(a >= b))
COMPARE(leu, !(a > b))
COMPARE(gtu, !(a <= b))
COMPARE(geu, !(a < b))
COMPARE(nan, a != a || b != b)
COMPARE(num, a == a && b == b)

OP(class T) Register div_(T a, T b) {
  if constexpr (kFloat<T>) return result<T>(a / b);
  return b == 0 ? T(-1) : T(static_cast<__int128>(a) / static_cast<__int128>(b));
}
// In float64, only the upper half of the reciprocal is defined.
OP(class T) Register rcp_approx_ftz_(T a) {
  return result(flushed(1 / flushed(a))).bits & (sizeof(T) == 8 ? ~0ul << 32 : ~0ul);
}
OP(class T) Register mul_wide_(T a, T b) { return u64(a) * u64(b); }
OP(class T) Register mad_wide_(T a, T b, u64 c) { return u64(a) * u64(b) + c; }
OP(class T) Register shl_(T a, u32 by) { return T(by < kBits<T> ? u64(a) << by : 0); }
OP(class T) Register shr_(T a, u32 by) {
  return T(static_cast<__int128>(a) >> (by < 64 ? by : 64));
}
OP(class T) Register selp_(Register a, Register b, bool first) { return first ? a : b; }

// Extended precision: .cc sets the carry flag, and addc, subc and madc take it.
OP(class T) Register addc_cc_(T a, T b, bool& carry) {
  const unsigned __int128 mask = ~0ul >> (64 - kBits<T>), sum = (a & mask) + (b & mask) + carry;
  carry = sum >> kBits<T>;
  return T(sum);
}
OP(class T) Register subc_cc_(T a, T b, bool& borrow) {
  bool carry = !borrow;
  const Register difference = addc_cc_<T>(a, ~b, carry);
  borrow = !carry;
  return difference;
}
OP(class T) Register add_cc_(T a, T b, bool& carry) { return addc_cc_(a, b, carry = false); }
OP(class T) Register sub_cc_(T a, T b, bool& borrow) { return subc_cc_(a, b, borrow = false); }
OP(class T) Register addc_(T a, T b, bool carry) { return addc_cc_(a, b, carry); }
OP(class T) Register subc_(T a, T b, bool borrow) { return subc_cc_(a, b, borrow); }
OP(class T) Register mad_lo_cc_(T a, T b, T c, bool& carry) { return add_cc_<T>(a * b, c, carry); }
OP(class T) Register madc_lo_cc_(T a, T b, T c, bool& carry) {
  return addc_cc_<T>(a * b, c, carry);
}
OP(class T) Register madc_hi_cc_(T a, T b, T c, bool& carry) {
  return addc_cc_<T>(mul_hi_(a, b), c, carry);
}
OP(class T) Register madc_hi_(T a, T b, T c, bool carry) { return madc_hi_cc_(a, b, c, carry); }

OP(class T) Register brev_(T a) {
  T reversed = 0;
  for (int i = 0; i < kBits<T>; ++i) reversed = reversed << 1 | (a >> i & 1);
  return reversed;
}
OP(class T) Register bfi_(T field, T into, u8 first, u8 length) {
  for (int i = 0; i < length && first + i < kBits<T>; ++i) {
    into = (into & ~(T{1} << (first + i))) | (field >> i & 1) << (first + i);
  }
  return into;
}
OP(class T) Register prmt_(u32 low, u32 high, u32 order) {
  u32 bytes = 0;
  for (int i = 0; i < 4; ++i, order >>= 4) {
    const s8 byte = (u64{high} << 32 | low) >> 8 * (order & 7);
    bytes |= u32{u8(order & 8 ? byte >> 7 : byte)} << 8 * i;
  }
  return bytes;
}
OP(class A, class B) Register dp4a_(u32 a, u32 b, s32 sum) {
  static_assert(kSigned<A> && kSigned<B>);
  for (int shift = 0; shift < 32; shift += 8) sum += s8(a >> shift) * s8(b >> shift);
  return sum;
}

// Conversions to integers saturate. A NaN gives 0, or the sign bit if either type has 64 bits.
OP(class To, class From) Register cvt_(From x) {
  if constexpr (kFloat<From> && !kFloat<To>) {
    const To highest = ~0ul >> (64 - kBits<To> + kSigned<To>), lowest = kSigned<To> ? ~highest : 0;
    if (x != x) return To(sizeof(From) == 8 || sizeof(To) == 8 ? 1ul << (kBits<To> - 1) : 0);
    return static_cast<long double>(x) <= lowest    ? lowest
           : static_cast<long double>(x) >= highest ? highest
                                                    : To(x);
  }
  return result(To(x));
}
OP(class To, class From) Register cvt_rni_(From x) { return cvt_<To, From>(__builtin_rint(x)); }
OP(class To, class From) Register cvt_rzi_(From x) { return cvt_<To, From>(__builtin_trunc(x)); }
OP(class To, class From) Register cvt_rmi_(From x) { return cvt_<To, From>(__builtin_floor(x)); }
OP(class To, class From) Register cvt_rpi_(From x) { return cvt_<To, From>(__builtin_ceil(x)); }
OP(class To, class From) Register cvt_sat_(From x) { return To(x > 1 ? 1 : x > 0 ? x : 0); }

OP(class T) Register mov_(Register a) { return sizeof(T) == 1 ? Register(bool(a)) : a; }
OP(class T) Register mov_(Vector parts) {
  const int bits = kBits<T> / parts.count;
  u64 whole = 0;
  for (int i = 0; i < parts.count; ++i) whole |= (parts.at[i].bits & ~(~0ul << bits)) << i * bits;
  return whole;
}
OP(class T, int Count) Vector unpack(u64 whole) {
  Vector parts = {Count};
  for (int i = 0; i < Count; ++i) parts.at[i] = whole >> i * kBits<T> / Count;
  return parts;
}

// State spaces. A generic address is a global one, and a shared one is an offset.
enum Space { global, shared, local, param };
enum Width { v2 = 2, v4 = 4 };
extern char shared_memory[];

inline void* address_in(Space space, u64 address) {
  return space == shared ? shared_memory + u32(address) : reinterpret_cast<void*>(address);
}
template <class T>
T* checked(Space space, u64 address, int count, void (*check)(void*, u64)) {
  void* pointer = address_in(space, address);
  if (space != param && u64(pointer) % (count * sizeof(T))) emulator::fail("a misaligned access");
  if (space <= shared) check(pointer, count * sizeof(T));
  return static_cast<T*>(pointer);
}

OP(Space S, class T) Register cvta_(u64 address) { return u64(address_in(S, address)); }
OP(Space S, class T) Register ld_(u64 address) {
  return *checked<T>(S, address, 1, __tsan_read_range);
}
OP(Space S, class T) void st_(u64 address, T value) {
  *checked<T>(S, address, 1, __tsan_write_range) = value;
}
OP(Space S, Width W, class T) Vector ld_(u64 address) {
  const T* values = checked<T>(S, address, W, __tsan_read_range);
  Vector loaded = {W};
  for (int i = 0; i < W; ++i) loaded.at[i] = values[i];
  return loaded;
}
OP(Space S, Width W, class T) void st_(u64 address, Vector values) {
  T* to = checked<T>(S, address, W, __tsan_write_range);
  for (int i = 0; i < W; ++i) to[i] = values.at[i];
}
OP(class T) Register ld_(u64 address) { return ld_<global, T>(address); }
OP(class T) void st_(u64 address, T value) { st_<global, T>(address, value); }
OP(Width W, class T) Vector ld_(u64 address) { return ld_<global, W, T>(address); }
OP(Width W, class T) void st_(u64 address, Vector values) { st_<global, W, T>(address, values); }

#define ATOMIC(name)                                                                              \
  OP(Space S, class T) Register atom_##name##_(u64 address, T value) {                            \
    T& target = *checked<T>(S, address, 1, [](void* p, u64 n) { emulator::check_atomic(p, n); }); \
    const T old = target;                                                                         \
    target = name##_<T>(old, value);                                                              \
    return old;                                                                                   \
  }
ATOMIC(add)
ATOMIC(min)
ATOMIC(max)

OP(Space To, Space From) void cp_async_(u64 to, u64 from, u32 size, u32 read) {
  if (size != 16 || read % 16) emulator::fail("a cp.async of a part of 16 bytes");
  emulator::copy_async(address_in(To, to), read ? address_in(From, from) : nullptr);
}
inline void cp_async_commit_group_() { emulator::commit_copies(); }
inline void cp_async_wait_group_(u32 pending) { emulator::wait_for_copies(pending); }
inline void bar_(u32) { emulator::block_barrier(); }
inline void bar_warp_(u32) { emulator::warp_barrier(); }

// Word `word` of what lane `lane` passed to the last warp_exchange.
inline u32 word_of(u32 lane, int word = 0) {
  return reinterpret_cast<const u32*>(emulator::registers.lanes[lane % 32])[word];
}
OP(class T) Register shfl_idx_(u32 value, u32 lane, u32 last_lane, u32 members) {
  if (last_lane != 31 || members != ~0u) emulator::fail("a shuffle that leaves lanes out");
  emulator::warp_exchange(&value, 4);
  return word_of(lane);
}
OP(class T) Register shfl_bfly_(u32 value, u32 distance, u32 last_lane, u32 members) {
  return shfl_idx_<T>(value, emulator::registers.thread.x ^ distance, last_lane, members);
}
OP(class T) Register vote_ballot_(bool vote, u32 members) {
  shfl_idx_<T>(vote, 0, 31, members);
  u32 votes = 0;
  for (int lane = 0; lane < 32; ++lane) votes |= word_of(lane) << lane;
  return votes;
}

OP(Space S, class T) Vector ldmatrix_m8n8_x4_(u64 row) {
  u32 words[4];
  emulator::load_matrices(words, address_in(S, row));
  return {4, {words[0], words[1], words[2], words[3]}};
}

// "Matrix Fragments for mma.m8n8k16", "... m16n8k8", "... m16n8k16 with floating point type" and
// "... m16n8k32" all follow one rule. With E elements in a register, lane 4 g + t holds:
//   in register r of A, row g + 8 (r % (M / 8)) and E columns from 4 E (r / (M / 8)) + E t;
//   in register r of B, column g and E rows from 4 E r + E t;
//   as accumulator i, row g + 8 (i / 2) and column 2 t + i % 2.
enum Shape { m8n8k16 = 8'16, m16n8k8 = 16'08, m16n8k16 = 16'16, m16n8k32 = 16'32 };

OP(Shape S, class D, class A, class B, class C) Vector mma_(Vector a, Vector b, Vector c) {
  constexpr int M = S / 100, K = S % 100, E = 4 / sizeof(A);
  u32 words[6] = {};
  for (int i = 0; i < a.count; ++i) words[i] = a.at[i];
  for (int i = 0; i < b.count; ++i) words[4 + i] = b.at[i];
  emulator::warp_exchange(words, sizeof words);
  const int g = emulator::registers.thread.x % 32 / 4, t = emulator::registers.thread.x % 4;
  for (int i = 0; i < c.count; ++i) {
    const int column = 2 * t + i % 2;
    double sum = C(c.at[i]);
    for (int k = 0; k < K; ++k) {
      const int r = k / (4 * E), holder = k / E % 4, shift = k % E * kBits<A>;
      const A left = Register(word_of(4 * g + holder, r * (M / 8) + i / 2) >> shift);
      const B right = Register(word_of(4 * column + holder, 4 + r) >> shift);
      sum += double(left) * double(right);
    }
    c.at[i] = kFloat<D> ? result(D(sum)) : Register(D(s64(sum)));
  }
  return c;
}

}  // namespace ptx
