#include "runtime/plan.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include "runtime/cancel_token.h"
#include "runtime/poison.h"
#include "runtime/skyline.h"
#include "runtime/thread_pool.h"

namespace nnrt {
namespace {

// Dispatching a launch to other cores and moving its data there costs some thousands of cycles.
constexpr double kMinParallelCycles = 16000;
constexpr int64_t kMinChunkCycles = 4000;
constexpr int64_t kChunksPerThread = 4;
// Bounds the cancellation latency: threads poll only between chunks of work items.
constexpr int64_t kMaxChunkCycles = 30'000'000;

int64_t choose_grain(const Work& work, int threads) {
  const int64_t cycles = std::max<int64_t>(work.cycles_per_item, 1);
  const int64_t limit = std::min(std::max<int64_t>(kMaxChunkCycles / cycles, 1), work.items);
  if (threads == 1 || static_cast<double>(work.items) * cycles < kMinParallelCycles) return limit;
  const int64_t chunks = threads * kChunksPerThread;
  const int64_t grain = std::max((work.items + chunks - 1) / chunks, kMinChunkCycles / cycles);
  return std::min(grain, limit);
}

KernelError run_inline(const Job& job, CancelToken& token) {
  KernelError error;
  for (int64_t begin = 0; begin < job.items && error.position < 0; begin += job.grain) {
    const Range range = {begin, std::min(begin + job.grain, job.items)};
    error = job.kernel->run(job.arguments, range, job.scratch);
    if (token.is_interrupted(job.grain * job.cycles_per_item)) break;
  }
  return error;
}

void apply(const Patch& patch, int64_t value, std::byte* arguments) {
  static_assert(std::endian::native == std::endian::little, "a narrow integer is the low bytes");
  const auto store = [&](auto number) {
    std::memcpy(arguments + patch.field, &number, patch.bytes);
  };
  if (!patch.is_float) return store(value);
  const double real = value;
  patch.bytes == sizeof real ? store(real) : store(static_cast<float>(real));
}

}  // namespace

Plan::Plan(ShapeProgram program, const std::vector<Launch>& launches,
           std::vector<ArenaBuffer> buffers, int64_t inputs, std::vector<Output> outputs,
           int threads)
    : program_(std::move(program)),
      buffers_(std::move(buffers)),
      inputs_(inputs),
      outputs_(std::move(outputs)),
      threads_(threads) {
  const int64_t tensors = inputs + std::ssize(outputs_);
  for (const Launch& launch : launches) {
    const int64_t start = std::ssize(arguments_);
    steps_.push_back({launch.kernel, start});
    arguments_ += launch.arguments;
    arguments_.resize(aligned(std::ssize(arguments_)));
    for (const auto& [field, bytes, source, is_float] : launch.patches) {
      patches_.push_back({start + field, bytes, source, is_float});
    }
    for (const auto& [field, slot, offset] : launch.relocations) {
      if (slot < tensors) into_tensors_.push_back({start + field, slot, offset});
      if (slot >= tensors) into_arena_.push_back({start + field, slot - tensors, offset});
    }
  }
}

Plan::~Plan() {
  for (const auto& instance : idle_) delete instance.load();
}

Plan::Binding Plan::bind(Tensors inputs, Frame& frame) const {
  return program_.evaluate(inputs, frame.registers) ? bind(frame.registers) : nullptr;
}

Plan::Binding Plan::bind(const Registers& registers) const {
  Binding instance;
  for (auto slot = idle_.begin(); !instance && slot != idle_.end(); ++slot) {
    instance.reset(slot->exchange(nullptr));
  }
  if (!instance) instance.reset(new Instance(*this));
  if (!instance->has_shapes_ || instance->registers_ != registers) instance->reshape(registers);
  return instance;
}

void Plan::Return::operator()(Instance* instance) const {
  for (auto& slot : instance->plan_.idle_) {
    if (Instance* none = nullptr; slot.compare_exchange_strong(none, instance)) return;
  }
  delete instance;
}

Plan::Instance::Instance(const Plan& plan)
    : plan_(plan), schedules_(plan.steps_.size()), offsets_(plan.buffers_.size()) {
  arguments_.reserve(std::ssize(plan.arguments_));
  std::memcpy(arguments_.data, plan.arguments_.data(), plan.arguments_.size());
}

void Plan::Instance::reshape(const Registers& registers) {
  has_shapes_ = false;
  registers_ = registers;
  for (const Patch& patch : plan_.patches_) apply(patch, registers[patch.source], arguments_.data);
  scratch_bytes_ = 0;
  threads_ = 1;
  double cycles = 0;
  for (size_t i = 0; i < schedules_.size(); ++i) {
    const Work work = plan_.steps_[i].kernel.measure(arguments_.data + plan_.steps_[i].arguments);
    schedules_[i] = {work, choose_grain(work, plan_.threads_)};
    scratch_bytes_ = std::max(scratch_bytes_, aligned(work.scratch_bytes) + kRedZone);
    if (schedules_[i].grain < work.items) threads_ = plan_.threads_;
    cycles += static_cast<double>(work.items) * work.cycles_per_item;
  }
  tuner_ = ThreadTuner(cycles);
  Skyline skyline(schedules_.size());
  for (size_t i = 0; i < offsets_.size(); ++i) {
    const ArenaBuffer& buffer = plan_.buffers_[i];
    offsets_[i] = skyline.place(buffer.first, buffer.last, aligned(bytes_of(buffer) + kRedZone));
  }
  arena_bytes_ = skyline.height();
  arena_ = nullptr;
  output_bytes_ = 0;
  for (const Output& output : plan_.outputs_) {
    int64_t bytes = output.element_bytes;
    for (Size size : output.shape) bytes *= size.in(registers);
    output_bytes_ += bytes;
  }
  has_shapes_ = true;
}

int64_t Plan::Instance::bytes_of(const ArenaBuffer& buffer) const {
  return buffer.bytes ? buffer.bytes->in(registers_) : schedules_[buffer.first].work.result_bytes;
}

void Plan::Instance::output_shape(size_t index, std::vector<int64_t>& shape) const {
  shape.clear();
  for (Size size : plan_.outputs_[index].shape) shape.push_back(size.in(registers_));
}

void Plan::Instance::allocate_output(size_t index, Tensors inputs, Tensor& tensor) const {
  const Output& output = plan_.outputs_[index];
  tensor.element_bytes = output.element_bytes;
  output_shape(index, tensor.shape);
  const Tensor* prefix = output.extends < 0 ? nullptr : inputs[output.extends];
  if (prefix && prefix->storage && prefix->capacity >= tensor.bytes()) {
    tensor.storage = prefix->storage;
    tensor.capacity = prefix->capacity;
    tensor.data = prefix->data;
  } else {
    // Doubling the capacity makes appending take amortized constant time.
    tensor.reserve(tensor.bytes() * (prefix ? 2 : 1));
  }
}

void Plan::Instance::poison_unowned(size_t step, const std::byte* arena) const {
  poison(arena, frame_bytes());
  const int64_t begin = plan_.steps_[step].arguments;
  const int64_t end = step + 1 < plan_.size() ? plan_.steps_[step + 1].arguments : INT64_MAX;
  const auto& pointers = plan_.into_arena_;
  auto pointer = std::ranges::partition_point(pointers, [=](auto& p) { return p.field < begin; });
  for (; pointer != pointers.end() && pointer->field < end; ++pointer) {
    unpoison(arena + offsets_[pointer->slot], bytes_of(plan_.buffers_[pointer->slot]));
  }
  for (int thread = 0; thread < threads_; ++thread) {
    unpoison(arena + arena_bytes_ + thread * scratch_bytes_, schedules_[step].work.scratch_bytes);
  }
}

std::optional<LaunchError> Plan::Instance::run(std::span<std::byte* const> data, Frame& frame,
                                               double* seconds) {
  using Clock = std::chrono::steady_clock;
  const auto relocate = [&](const Relocation& relocation, const std::byte* base) {
    const std::byte* pointer = base + relocation.offset.in(registers_);
    std::memcpy(arguments_.data + relocation.field, &pointer, sizeof pointer);
  };
  std::byte* const arena = frame.reserve(frame_bytes(), plan_.lifetime_);
  if (std::exchange(arena_, arena) != arena) {
    for (const Relocation& each : plan_.into_arena_) relocate(each, arena + offsets_[each.slot]);
  }
  for (const Relocation& each : plan_.into_tensors_) relocate(each, data[each.slot]);

  CancelToken& token = CancelToken::of_this_thread();
  const bool is_parallel = threads_ > 1 && tuner_.begin_run();
  const ThreadPool::Lease pool = is_parallel ? ThreadPool::acquire(threads_) : nullptr;
  for (size_t i = 0; i < schedules_.size(); ++i) {
    const Clock::time_point start = seconds ? Clock::now() : Clock::time_point{};
    if (kRedZone > 0) poison_unowned(i, arena);
    const Step& step = plan_.steps_[i];
    const Work& work = schedules_[i].work;
    const int64_t grain = pool || threads_ == 1 ? schedules_[i].grain : choose_grain(work, 1);
    const Job job = {&step.kernel,         arguments_.data + step.arguments,
                     work.items,           grain,
                     arena + arena_bytes_, scratch_bytes_,
                     work.cycles_per_item};
    const KernelError error = pool && grain < work.items ? pool->run(job) : run_inline(job, token);
    if (token.has_stopped()) break;
    if (error.position >= 0) return LaunchError{static_cast<int64_t>(i), error};
    if (seconds) seconds[i] = std::chrono::duration<double>(Clock::now() - start).count();
  }
  if (threads_ > 1) tuner_.end_run();
  return std::nullopt;
}

}  // namespace nnrt
