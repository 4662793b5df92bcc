// Replays the runs recorded by record.py on this CPU's newest instruction set and checks their
// outputs against the recording. Avoids Python, which is too slow under an emulator.
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <limits>
#include <memory>
#include <set>

#include "runtime/dispatch.h"

namespace nnrt {
namespace {

// The recording stores these structs field by field, with length-prefixed strings and vectors.
struct Relocation {
  int64_t field, slot, offset;
};
struct RecordedLaunch {
  std::string kernel, arguments;
  std::vector<Relocation> pointers;  // Relocations whose slots index Run::buffers.
  int64_t rows;                      // Tiled fusion needs the item count to be a multiple of this.
};
struct Buffer {
  int64_t bytes;
  std::string contents;  // Initial data of an input or constant; otherwise empty.
};
struct Output {
  int64_t buffer;
  std::string dtype, expected;
};
struct Run {
  std::string name;
  int64_t expects_error, ranges;
  std::vector<Buffer> buffers;
  std::vector<RecordedLaunch> launches;
  std::vector<Output> outputs;
};

class RecordingReader {
 public:
  explicit RecordingReader(const char* path) : file_(path, std::ios::binary) {}

  bool next(Run& run) {
    read_all(run.name, run.expects_error, run.ranges, run.buffers, run.launches, run.outputs);
    return file_.good();
  }

 private:
  void read_all(auto&... fields) { (read(fields), ...); }
  int64_t length() {
    int64_t count = 0;
    read(count);
    return count;
  }
  void read(int64_t& value) { file_.read(reinterpret_cast<char*>(&value), sizeof value); }
  void read(std::string& text) {
    text.resize(length());
    file_.read(text.data(), text.size());
  }
  template <class T>
  void read(std::vector<T>& items) {
    items.resize(length());
    for (T& item : items) read(item);
  }
  void read(Relocation& it) { read_all(it.field, it.slot, it.offset); }
  void read(RecordedLaunch& it) { read_all(it.kernel, it.arguments, it.pointers, it.rows); }
  void read(Buffer& it) { read_all(it.bytes, it.contents); }
  void read(Output& it) { read_all(it.buffer, it.dtype, it.expected); }

  std::ifstream file_;
};

// An aligned buffer prefilled with record.py's filler byte, plus guard bytes to detect overruns.
class GuardedBuffer {
 public:
  explicit GuardedBuffer(int64_t bytes)
      : bytes_(bytes),
        memory_(static_cast<char*>(std::aligned_alloc(64, (bytes + kGuard + 63) / 64 * 64))) {
    std::memset(data(), kFiller, bytes + kGuard);
  }

  char* data() const { return memory_.get(); }
  bool is_overrun() const { return std::count(data() + bytes_, end(), kFiller) != kGuard; }

 private:
  static constexpr int64_t kGuard = 64;
  static constexpr char kFiller = '\xff';  // The filler reads as NaN in any float type.
  char* end() const { return data() + bytes_ + kGuard; }

  struct Free {
    void operator()(char* memory) const { std::free(memory); }
  };
  int64_t bytes_;
  std::unique_ptr<char, Free> memory_;
};

double to_double(float value) { return value; }
double to_double(uint16_t half) {
  const int exponent = half >> 10 & 31, fraction = half & 1023;
  const double special = fraction ? NAN : INFINITY;
  const double finite = std::ldexp(fraction + (exponent ? 1024 : 0), std::max(exponent, 1) - 25);
  return (half >> 15 ? -1 : 1) * (exponent == 31 ? special : finite);
}

// The tolerance is relative to the largest element, since summation order differs between ISAs.
template <class T>
std::string compare_floats(const char* bytes, const std::string& recorded, double tolerance) {
  const T* actual = reinterpret_cast<const T*>(bytes);
  const T* expected = reinterpret_cast<const T*>(recorded.data());
  const size_t count = recorded.size() / sizeof(T);
  double largest = 0;
  for (size_t i = 0; i < count; ++i) {
    if (const double size = std::abs(to_double(expected[i])); std::isfinite(size)) {
      largest = std::max(largest, size);
    }
  }
  for (size_t i = 0; i < count; ++i) {
    const double a = to_double(actual[i]), b = to_double(expected[i]);
    if (a == b || std::abs(a - b) <= tolerance * largest + std::numeric_limits<float>::min() ||
        (std::isnan(a) && std::isnan(b))) {
      continue;
    }
    char message[80];
    std::snprintf(message, sizeof message, "element %zu is %.9g, not %.9g", i, a, b);
    return message;
  }
  return "";
}

std::string compare(const char* actual, const Output& output) {
  const std::string& expected = output.expected;
  if (std::memcmp(actual, expected.data(), expected.size()) == 0) return "";
  if (output.dtype == "float32") return compare_floats<float>(actual, expected, 1e-4);
  if (output.dtype == "float16") return compare_floats<uint16_t>(actual, expected, 2e-3);
  const auto [wanted, found] = std::mismatch(expected.begin(), expected.end(), actual);
  return "byte " + std::to_string(found - actual) + " is " + std::to_string(uint8_t(*found)) +
         ", not " + std::to_string(uint8_t(*wanted));
}

// Replays a run; returns a failure message or "". `skipped` lists exempt "<run>/<dtype>".
std::string replay(const Run& run, const Catalog& catalog, const std::string& skipped) {
  std::map<int64_t, GuardedBuffer> blocks;
  // The size of prepacked weights depends on the instruction set, so the pack kernel supplies it.
  const auto memory_of = [&](int64_t slot, int64_t result_bytes) {
    const Buffer& buffer = run.buffers[slot];
    const bool is_result = result_bytes > 0 && buffer.contents.empty();
    const auto [entry, is_new] = blocks.try_emplace(slot, is_result ? result_bytes : buffer.bytes);
    if (is_new) std::ranges::copy(buffer.contents, entry->second.data());
    return entry->second.data();
  };
  for (const RecordedLaunch& launch : run.launches) {
    const Kernel& kernel = catalog.at(launch.kernel);
    std::string arguments = launch.arguments;
    const Work work = kernel.measure(arguments.data());
    if (work.items % launch.rows != 0) return launch.kernel + " cannot be split into rows";
    for (const auto& [field, slot, offset] : launch.pointers) {
      const char* pointer = memory_of(slot, work.result_bytes) + offset;
      std::memcpy(arguments.data() + field, &pointer, sizeof pointer);
    }
    const GuardedBuffer scratch(work.scratch_bytes);
    const int64_t ranges = std::min(std::max(run.ranges, launch.rows), work.items);
    // Ranges run in reverse, so that writing past a range's end corrupts finished results.
    for (int64_t part = ranges - 1; part >= 0; --part) {
      const Range range = {work.items * part / ranges, work.items * (part + 1) / ranges};
      if (kernel.run(arguments.data(), range, scratch.data()).position >= 0) {
        return run.expects_error ? "" : launch.kernel + " reported an error";
      }
    }
    if (scratch.is_overrun()) return launch.kernel + " wrote past its scratch";
    for (const Relocation& pointer : launch.pointers) {
      if (blocks.at(pointer.slot).is_overrun()) return launch.kernel + " wrote past a buffer";
    }
  }
  if (run.expects_error) return "no kernel reported the expected error";
  for (const Output& output : run.outputs) {
    if (skipped.find(run.name + "/" + output.dtype) != std::string::npos) continue;
    const std::string message = compare(memory_of(output.buffer, 0), output);
    if (!message.empty()) return output.dtype + " " + message;
  }
  return "";
}

const char* current_run = "";

[[noreturn]] void finish(bool passed) {
  std::puts(passed ? "PASSED" : "FAILED");
  tcdrain(STDOUT_FILENO);  // Flushes the console: Bochs shuts down when this process exits.
  _exit(passed ? 0 : 1);
}

void report_crash(int signal) {
  std::printf("%s: %s\n", current_run, strsignal(signal));
  finish(false);
}

bool replay_all(const char* path, const std::string& isa, const std::string& skipped) {
  const Catalog catalog = kernels_for(isa);
  const auto is_available = [&](const RecordedLaunch& one) { return catalog.contains(one.kernel); };
  std::set<std::string> launched;
  int replayed = 0, failed = 0, omitted = 0;
  RecordingReader reader(path);
  for (Run run; reader.next(run);) {
    if (!std::ranges::all_of(run.launches, is_available)) {
      ++omitted;
      continue;
    }
    ++replayed;
    current_run = run.name.c_str();
    for (const RecordedLaunch& launch : run.launches) launched.insert(launch.kernel);
    if (const std::string message = replay(run, catalog, skipped); !message.empty()) {
      ++failed;
      std::printf("%s: %s\n", run.name.c_str(), message.c_str());
    }
  }
  for (const auto& [name, kernel] : catalog) {
    if (!launched.contains(name)) std::printf("never launched: %s\n", name.c_str());
  }
  std::printf("%s: %d of %d runs agree, on %zu of %zu kernels; %d need kernels that it lacks\n",
              isa.c_str(), replayed - failed, replayed, launched.size(), catalog.size(), omitted);
  return replayed > 0 && failed == 0;
}

}  // namespace
}  // namespace nnrt

int main(int count, char** arguments) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const std::string isa = nnrt::supported_isas().back();
  if (count < 3 || isa != arguments[2]) {
    std::printf("usage: replay RECORDING ISA [SKIPPED,OUTPUTS], where ISA is %s\n", isa.c_str());
    return 2;
  }
  for (int signal : {SIGSEGV, SIGILL, SIGBUS, SIGFPE}) std::signal(signal, nnrt::report_crash);
  nnrt::finish(nnrt::replay_all(arguments[1], isa, count > 3 ? arguments[3] : ""));
}
