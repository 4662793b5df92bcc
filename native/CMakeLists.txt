cmake_minimum_required(VERSION 3.20)
project(nnrt LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Threads REQUIRED)

include_directories(. include)
# -ffp-contract=off: rounding is specified exactly, so the compiler must not introduce FMAs.
# -fwrapv: zero-point corrections rely on int32 wraparound. -fno-strict-aliasing: kernels type-pun.
add_compile_options(-Wall -Wextra -Wno-psabi -ffp-contract=off -fno-math-errno -fwrapv
                    -fno-strict-aliasing)

option(NNRT_SANITIZE "Check every access with ASan and all arithmetic with UBSan" OFF)
if(NNRT_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow)
  # The disabled checks add little: kernels use plain structs, and ASan catches every bad access.
  # Enabling them, or inlining ASan's instrumentation, makes compilation several times slower.
  add_compile_options(${sanitizers} -O1 -g1 -fno-sanitize=null,object-size,pointer-overflow,vptr
                      -fno-sanitize-address-use-after-scope
                      --param=asan-instrumentation-with-call-threshold=0)
  add_link_options(${sanitizers})
endif()

file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.cpp)
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS kernels/*.cpp)

set(NNRT_MAIN "" CACHE FILEPATH "Builds a static program with this main(), not the Python module")
if(NNRT_MAIN)
  add_executable(_native ${NNRT_MAIN} ${runtime_sources})
  target_link_options(_native PRIVATE -static)
else()
  set(PYBIND11_FINDPYTHON ON)
  find_package(pybind11 CONFIG REQUIRED)
  # NO_EXTRAS: link-time optimization could move code from one instruction set into another.
  pybind11_add_module(_native NO_EXTRAS bindings.cpp ${runtime_sources})
endif()
target_link_libraries(_native PRIVATE Threads::Threads)
target_compile_definitions(_native PRIVATE $<$<BOOL:${NNRT_SANITIZE}>:NNRT_SANITIZE>)

set(NNRT_LEAVE_OUT "" CACHE STRING "Instruction sets to leave out, for a quicker build")
set(NNRT_BUILD_ISAS all CACHE STRING
    "The instruction sets to build: all, those of this `host`, or its `newest` and the baseline")

include(CheckCXXCompilerFlag)
include(CheckCXXSymbolExists)

# Compiles all kernels for one instruction set, in namespace nnrt::<isa>, against simd/<header>.
# The compiler defines `feature` for a processor that has it. Calls come newest first.
function(add_instruction_set isa header feature)
  if(isa IN_LIST NNRT_LEAVE_OUT OR (feature AND NNRT_BUILD_ISAS STREQUAL "newest" AND has_newer))
    return()
  endif()
  if(feature AND NOT NNRT_BUILD_ISAS STREQUAL "all")
    set(CMAKE_REQUIRED_FLAGS -march=native)
    check_cxx_symbol_exists(${feature} "" host_has_${isa})
    if(NOT host_has_${isa})
      return()
    endif()
  endif()
  add_library(${isa} OBJECT ${kernel_sources})
  target_compile_definitions(${isa} PRIVATE NNRT_ISA=${isa} NNRT_ISA_HEADER="simd/${header}")
  target_compile_options(${isa} PRIVATE ${ARGN} -fno-exceptions -fno-tree-vectorize)
  if(header MATCHES "^avx")
    # Parsing immintrin.h takes longer than compiling most kernels.
    target_precompile_headers(${isa} PRIVATE <immintrin.h>)
  endif()
  target_link_libraries(_native PRIVATE ${isa})
  set(has_newer ON PARENT_SCOPE)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mfma -mf16c -mbmi2)
  # GCC 12 warns about the deliberately undefined vectors inside its own AVX-512 intrinsics.
  set(quiet -Wno-uninitialized $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  add_instruction_set(avx512 avx512.h __AVX512VNNI__ ${avx2_flags} ${quiet}
                      -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
  check_cxx_compiler_flag(-mavxvnni has_avxvnni)
  if(has_avxvnni)
    add_instruction_set(avxvnni avx2.h __AVXVNNI__ ${avx2_flags} -mavxvnni)
  endif()
  add_instruction_set(avx2 avx2.h __AVX2__ ${avx2_flags})
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_instruction_set(neon neon.h __ARM_FEATURE_DOTPROD -march=armv8.2-a+dotprod)
  add_instruction_set(baseline neon.h "")
else()
  add_instruction_set(baseline baseline.h "")
endif()

install(TARGETS _native DESTINATION nnrt)
install(DIRECTORY include DESTINATION nnrt)
# CUDA sources are installed as data, and JIT-compiled when a model first needs them.
install(DIRECTORY cuda portable DESTINATION nnrt/native)
