// Plan: a recorded sequence of kernel launches, replayed in order over one memory arena. A plan
// serves every shape that passes its guards: binding it to a run's inputs patches the arguments.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <string>

#include "nnrt/kernel.h"
#include "runtime/frame.h"
#include "runtime/shape_program.h"
#include "runtime/thread_tuner.h"

namespace nnrt {

// A number in a launch's argument struct that depends on the inputs' shapes.
struct Patch {
  int64_t field, bytes;  // Offset in the argument struct, and width.
  int64_t source;        // The register that holds the value.
  bool is_float;
};

// A pointer in a launch's argument struct that is set at run time.
struct Relocation {
  int64_t field;  // Byte offset of the pointer in the argument struct.
  int64_t slot;  // What it points into: slots number the inputs, the outputs and the arena buffers.
  Size offset;
};

struct Launch {
  Kernel kernel;
  std::string arguments;
  std::vector<Patch> patches;
  std::vector<Relocation> relocations;
};

// An intermediate buffer. Without `bytes`, it is the `result` of launch `first`, which measures it.
struct ArenaBuffer {
  std::optional<Size> bytes;
  int64_t first, last;  // The launches that use it first and last.
};

struct Output {
  std::vector<Size> shape;
  int64_t element_bytes;
  int64_t
      extends;  // An input whose bytes begin this output, which may so share its storage, or -1.
};

struct LaunchError {
  int64_t launch;
  KernelError error;
};

class Plan {
  struct Return;

 public:
  class Instance;
  using Binding = std::unique_ptr<Instance, Return>;

  // `buffers` are in the order of their offsets in the recorded example.
  Plan(ShapeProgram program, const std::vector<Launch>& launches, std::vector<ArenaBuffer> buffers,
       int64_t inputs, std::vector<Output> outputs, int threads);
  ~Plan();

  // Checks the guards, and returns the plan's instance for these inputs, or null. Thread-safe.
  Binding bind(Tensors inputs, Frame& frame) const;
  // The instance for the results of the plan's shape program.
  Binding bind(const Registers& registers) const;

  const std::vector<Output>& outputs() const { return outputs_; }
  size_t size() const { return steps_.size(); }

 private:
  struct Step {
    Kernel kernel;
    int64_t arguments;  // Byte offset of the argument struct among all of them.
  };

  // Returns an instance to the plan's idle ones, so that a repeated shape needs no patching.
  struct Return {
    void operator()(Instance* instance) const;
  };

  ShapeProgram program_;
  std::vector<Step> steps_;
  std::string arguments_;
  std::vector<Patch> patches_;
  std::vector<Relocation> into_arena_, into_tensors_;
  std::vector<ArenaBuffer> buffers_;
  int64_t inputs_;
  std::vector<Output> outputs_;
  int threads_;
  std::shared_ptr<void> lifetime_ = std::make_shared<char>();  // Frames watch this expire.
  mutable std::array<std::atomic<Instance*>, 8> idle_{};  // Lock-free, as fork() may come any time.
};

// A plan's arguments, work items and arena offsets for one set of shapes. One run uses it at a
// time.
class Plan::Instance {
 public:
  explicit Instance(const Plan& plan);

  const Registers& registers() const { return registers_; }
  int64_t arena_bytes() const { return arena_bytes_; }
  int64_t frame_bytes() const { return arena_bytes_ + threads_ * scratch_bytes_ + kAlignment; }
  int64_t output_bytes() const { return output_bytes_; }

  void output_shape(size_t index, std::vector<int64_t>& shape) const;
  // Sets the shape of output `index`, and gives `tensor` memory for it.
  void allocate_output(size_t index, Tensors inputs, Tensor& tensor) const;

  // Runs the launches on the inputs' and then the outputs' `data`. `seconds`, if given, receives
  // each launch's duration. Returns early if the thread's CancelToken, which must exist, cancels
  // the run.
  std::optional<LaunchError> run(std::span<std::byte* const> data, Frame& frame,
                                 double* seconds = nullptr);

 private:
  friend class Plan;

  struct Schedule {
    Work work;
    int64_t grain;  // Work items per chunk; all of them if the launch is too small to parallelize.
  };

  void reshape(const Registers& registers);
  int64_t bytes_of(const ArenaBuffer& buffer) const;
  // Under ASan, poisons all of the arena and scratch except what launch `step` points into.
  void poison_unowned(size_t step, const std::byte* arena) const;

  const Plan& plan_;
  bool has_shapes_ = false;
  Registers registers_;
  Tensor arguments_;
  std::vector<Schedule> schedules_;
  std::vector<int64_t> offsets_;
  const std::byte* arena_ = nullptr;  // The arena that `arguments_` points into.
  int64_t arena_bytes_ = 0, scratch_bytes_ = 0, output_bytes_ = 0;
  int threads_ = 1;
  ThreadTuner tuner_;
};

}  // namespace nnrt
