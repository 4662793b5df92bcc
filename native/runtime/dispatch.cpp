#include "runtime/dispatch.h"

#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace nnrt {
namespace {

std::map<std::string, std::vector<void (*)(Catalog&)>>& fillers() {
  static std::map<std::string, std::vector<void (*)(Catalog&)>> by_isa;
  return by_isa;
}

std::vector<std::string> processor_isas() {
  std::vector<std::string> isas = {"baseline"};
#ifdef __x86_64__
  // __builtin_cpu_supports also checks XCR0, that is, whether the OS saves the wide registers. F16C
  // is not tested: every AVX2 CPU has it, and older Clang has no name for it.
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi2"))) {
    return isas;
  }
  isas.push_back("avx2");
#ifdef NNRT_VNNI_AS_AVX512
  const bool has_vnni = __builtin_cpu_supports("avx512vnni");
#else
  unsigned a, b, c, d;
  const bool has_vnni = __get_cpuid_count(7, 1, &a, &b, &c, &d) && (a & 1 << 4);
#endif
  if (has_vnni) isas.push_back("avxvnni");
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512vnni")) {
    isas.push_back("avx512");
  }
#elif defined(__aarch64__) && defined(__linux__)
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) isas.push_back("neon");
#elif defined(__ARM_FEATURE_DOTPROD)
  isas.push_back("neon");
#endif
  return isas;
}

}  // namespace

bool register_kernels(const char* isa, void (*fill)(Catalog&)) {
  fillers()[isa].push_back(fill);
  return true;
}

void add_kernel(Catalog& catalog, const char* family, const char* type, const Kernel& kernel) {
  catalog.emplace(type ? std::string(family) + "_" + type : family, kernel);
}

bool register_struct(const char* name, const char* fields) {
  return shared_structs().emplace(name, fields).second;
}

std::map<std::string, std::string>& shared_structs() {
  static std::map<std::string, std::string> by_name;
  return by_name;
}

std::vector<std::string> supported_isas() {
  std::vector<std::string> isas = processor_isas();
  std::erase_if(isas, [](const std::string& isa) { return !fillers().contains(isa); });
  return isas;
}

int64_t cache_bytes() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  if (const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) return bytes;
#endif
  return 512 << 10;
}

Catalog kernels_for(const std::string& isa) {
  if (std::ranges::count(supported_isas(), isa) == 0) {
    throw std::invalid_argument("this processor does not run " + isa);
  }
  Catalog catalog;
  for (auto fill : fillers()[isa]) fill(catalog);
  return catalog;
}

}  // namespace nnrt
