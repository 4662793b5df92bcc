// The interface between the emulator's runtime and the kernels compiled for it.
#pragma once

namespace emulator {

struct Dim {
  unsigned x;
};

constexpr int kLaneBytes = 64;

// The running thread's special registers (threadIdx and the like), and the warp's shuffle buffer.
struct Registers {
  Dim thread, block, block_size, grid_size;
  alignas(16) char lanes[32][kLaneBytes];  // Each lane's value in the last warp_exchange.
};
extern Registers registers;

void block_barrier();
void warp_barrier();
// Waits for the whole warp, then publishes every lane's value in `registers.lanes`.
void warp_exchange(const void* value, int bytes);
// cp.async of 16 bytes, or of zeros if `from` is null. The bytes arrive only in wait_for_copies.
void copy_async(void* to, const void* from);
void commit_copies();
void wait_for_copies(int pending);
// ldmatrix of four 8 x 8 matrices. `row` is this lane's.
void load_matrices(unsigned* words, const void* row);
void check_atomic(void* address, int bytes);
[[noreturn]] void fail(const char* what);

}  // namespace emulator
