// Runs a grid on one CPU thread, one thread block at a time, with a fiber per CUDA thread.
//
// Kernels are compiled with ThreadSanitizer and UBSan instrumentation, but linked against the hooks
// below instead of the sanitizer libraries, so this file checks every memory access.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <vector>

#include "machine.h"

// Fiber context switch: saves the callee-saved registers, and resumes on another stack.
extern "C" void switch_stacks(void** saved, void* next);
asm(R"(
  .text
  .type switch_stacks, @function
switch_stacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
)");

namespace emulator {

Registers registers;

namespace {

constexpr int kWarp = 32, kMaxThreads = 1024;
constexpr size_t kStackBytes = (64 << 10) + 64;  // The extra 64 bytes avoid cache-set aliasing.

struct Extent {
  uintptr_t address, size, is_written;

  bool holds(uintptr_t start, size_t bytes) const {
    return start - address < size && start - address + bytes <= size;
  }
};

// The thread that accessed a byte, and the barrier interval (epoch) of the access. Epoch 0 is none.
struct AccessRecord {
  uint32_t epoch;
  uint16_t thread, warp_epoch;
};
struct ShadowByte {
  AccessRecord write, first_read, last_read;
};

// A writable memory region, with shadow state for race detection on each byte.
struct ShadowedMemory : Extent {
  std::unique_ptr<ShadowByte[], decltype(&std::free)> bytes;

  explicit ShadowedMemory(const Extent& extent)
      : Extent(extent),
        bytes(static_cast<ShadowByte*>(std::calloc(extent.size, sizeof(ShadowByte))), &std::free) {}
};

enum class State { kReady, kAtBlockBarrier, kAtWarpBarrier, kAtShuffle, kDone };

struct AsyncCopy {
  void* to;
  char bytes[16];
  int group;
};

struct Fiber {
  std::vector<AsyncCopy> copies;
  int open_group;
  void* stack;
  State state;
  char shuffle_value[kLaneBytes];
};

using Entry = void (*)(const void* arguments, const void* guard);

struct Launch {
  Entry entry;
  const void *arguments, *guard;
  std::vector<ShadowedMemory> writable;  // Entry 0 is shared memory.
  std::vector<Extent> readable;
  uint32_t epoch, block_epoch;  // block_epoch is the current block's first epoch.
  uint16_t warp_epochs[kMaxThreads / kWarp];
  void* scheduler;
} launch;

alignas(64) char stacks[kMaxThreads][kStackBytes];
Fiber fibers[kMaxThreads];
char failure[256];

void yield(State state) {
  Fiber& fiber = fibers[registers.thread.x];
  fiber.state = state;
  switch_stacks(&fiber.stack, launch.scheduler);
}

void fiber_main() {
  launch.entry(launch.arguments, launch.guard);
  yield(State::kDone);
}

bool set_failure(const char* what) {
  std::snprintf(failure, sizeof failure, "%s, in thread %u of block %u", what, registers.thread.x,
                registers.block.x);
  return false;
}

bool races_with(const AccessRecord& earlier, const AccessRecord& now, bool is_shared) {
  if (earlier.epoch < launch.block_epoch) return earlier.epoch != 0 && !is_shared;
  const bool in_order = earlier.thread / kWarp == now.thread / kWarp &&
                        (earlier.thread == now.thread || earlier.warp_epoch != now.warp_epoch);
  return earlier.epoch == now.epoch && !in_order;
}

void record(ShadowedMemory& memory, uintptr_t address, size_t bytes, bool is_write) {
  const uint16_t thread = registers.thread.x;
  const AccessRecord now = {launch.epoch, thread, launch.warp_epochs[thread / kWarp]};
  const bool is_shared = &memory == &launch.writable[0];
  const auto check = [&](const AccessRecord& earlier) {
    if (!races_with(earlier, now, is_shared)) return;
    fail(is_shared ? "a race in shared memory" : "a race in global memory");
  };
  for (ShadowByte *byte = &memory.bytes[address - memory.address], *end = byte + bytes; byte != end;
       ++byte) {
    check(byte->write);
    if (is_write) {
      check(byte->first_read);
      check(byte->last_read);
      byte->write = now;
    } else {
      // A global read by an earlier block is never overwritten, since no barrier orders blocks.
      const bool is_kept = byte->first_read.epoch == now.epoch ||
                           (!is_shared && byte->first_read.epoch - 1 < launch.block_epoch - 1);
      (is_kept ? byte->last_read : byte->first_read) = now;
    }
  }
}

void access(const void* pointer, size_t bytes, bool is_write, bool is_atomic = false) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(pointer);
  if (address - reinterpret_cast<uintptr_t>(stacks[registers.thread.x]) < kStackBytes) return;
  if (address - reinterpret_cast<uintptr_t>(&registers) < sizeof registers) return;
  for (ShadowedMemory& memory : launch.writable) {
    if (!memory.holds(address, bytes)) continue;
    if (!is_atomic) record(memory, address, bytes, is_write);
    return;
  }
  for (const Extent& extent : launch.readable) {
    if (!is_write && extent.holds(address, bytes)) return;
  }
  fail(is_write ? "a write out of bounds" : "a read out of bounds");
}

// Runs a warp until all its lanes reach a block barrier or finish. Returns false on a failure.
bool run_warp(unsigned first, unsigned end) {
  for (;;) {
    for (unsigned thread = first; thread < end; ++thread) {
      registers.thread.x = thread;
      switch_stacks(&launch.scheduler, fibers[thread].stack);
      if (failure[0]) return false;
      if (fibers[thread].state != fibers[first].state) {
        return set_failure("a barrier or shuffle that only some threads reach");
      }
    }
    if (fibers[first].state == State::kAtWarpBarrier) {
      ++launch.warp_epochs[first / kWarp];
    } else if (fibers[first].state == State::kAtShuffle) {
      for (unsigned thread = first; thread < end; ++thread) {
        std::memcpy(registers.lanes[thread - first], fibers[thread].shuffle_value, kLaneBytes);
      }
    } else {
      return true;
    }
  }
}

bool run_block(unsigned threads) {
  const Extent& shared = launch.writable[0];
  std::memset(reinterpret_cast<void*>(shared.address), 0xff, shared.size);
  launch.block_epoch = ++launch.epoch;
  for (unsigned thread = 0; thread < threads; ++thread) {
    // The initial frame for switch_stacks: six registers and a return address, ABI-aligned.
    void** top = reinterpret_cast<void**>(stacks[thread] + kStackBytes) - 2;
    *top = reinterpret_cast<void*>(&fiber_main);
    fibers[thread].stack = top - 6;
    fibers[thread].copies.clear();
  }
  for (;; ++launch.epoch) {
    for (unsigned first = 0; first < threads; first += kWarp) {
      if (!run_warp(first, first + kWarp < threads ? first + kWarp : threads)) return false;
      if (fibers[first].state != fibers[0].state) {
        return set_failure("a barrier that only some warps reach");
      }
    }
    if (fibers[0].state == State::kDone) return true;
  }
}

}  // namespace

void block_barrier() { yield(State::kAtBlockBarrier); }
void warp_barrier() { yield(State::kAtWarpBarrier); }

void warp_exchange(const void* value, int bytes) {
  std::memcpy(fibers[registers.thread.x].shuffle_value, value, bytes);
  yield(State::kAtShuffle);
}

// Hardware may write at any time until the wait, so both ends of that span count as writes.
void copy_async(void* to, const void* from) {
  if ((uintptr_t(to) | uintptr_t(from)) % 16) fail("a misaligned access");
  Fiber& fiber = fibers[registers.thread.x];
  AsyncCopy copy = {to, {}, fiber.open_group};
  if (from) access(from, 16, false);
  if (from) std::memcpy(copy.bytes, from, 16);
  access(to, 16, true);
  std::memset(to, 0xff, 16);
  fiber.copies.push_back(copy);
}

void commit_copies() { ++fibers[registers.thread.x].open_group; }

void wait_for_copies(int pending) {
  Fiber& fiber = fibers[registers.thread.x];
  auto copy = fiber.copies.begin();
  for (; copy != fiber.copies.end() && copy->group < fiber.open_group - pending; ++copy) {
    access(copy->to, 16, true);
    std::memcpy(copy->to, copy->bytes, 16);
  }
  fiber.copies.erase(fiber.copies.begin(), copy);
}

void load_matrices(unsigned* words, const void* row) {
  if (uintptr_t(row) % 16) fail("a misaligned access");
  access(row, 16, false);
  warp_exchange(row, 16);
  const unsigned lane = registers.thread.x % kWarp;
  for (int i = 0; i < 4; ++i)
    std::memcpy(words + i, registers.lanes[8 * i + lane / 4] + lane % 4 * 4, 4);
}

void check_atomic(void* address, int bytes) { access(address, bytes, true, true); }

void fail(const char* what) {
  set_failure(what);
  yield(State::kDone);
  std::abort();
}

// Runs one launch, and returns a failure message or an empty string. `layout` holds the addresses
// of the module's start, of its shared memory, and of its end.
extern "C" const char* run_grid(Entry entry, const uintptr_t* layout, unsigned blocks,
                                unsigned threads, const void* arguments, const void* guard,
                                const Extent* extents, int count) {
  launch = {entry, arguments, guard};
  launch.writable.emplace_back(Extent{layout[1], layout[2] - layout[1]});
  launch.readable.push_back({layout[0], layout[1] - layout[0]});
  for (const Extent* extent = extents; extent != extents + count; ++extent) {
    if (extent->is_written) {
      launch.writable.emplace_back(*extent);
    } else {
      launch.readable.push_back(*extent);
    }
  }
  failure[0] = 0;
  registers.block_size.x = threads;
  registers.grid_size.x = blocks;
  for (registers.block.x = 0; registers.block.x < blocks && run_block(threads);) {
    ++registers.block.x;
  }
  launch = {};
  return failure;
}

#define ACCESS_HOOKS(bytes)                                                            \
  extern "C" void __tsan_read##bytes(void* address) { access(address, bytes, false); } \
  extern "C" void __tsan_write##bytes(void* address) { access(address, bytes, true); }
ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)

extern "C" {
void __tsan_read_range(void* address, size_t bytes) { access(address, bytes, false); }
void __tsan_write_range(void* address, size_t bytes) { access(address, bytes, true); }
void __tsan_init() {}
void __ubsan_handle_out_of_bounds() { fail("an index beyond an array"); }
void __ubsan_handle_type_mismatch_v1() { fail("a misaligned access"); }
void __ubsan_handle_divrem_overflow() { fail("a division by zero"); }
void __ubsan_handle_float_cast_overflow() { fail("a float that its integer cannot hold"); }
}

}  // namespace emulator
