// Picks the Highway version of a function by Isa. Highway's own dispatch is one for the process,
// and one test run must cover every path.
#pragma once

#include <hwy/highway.h>

#include "kernels/cpu/isa.hpp"

#if defined(__x86_64__)
#define RELSPACE_FOR_ISA(isa, function)                                        \
  ((isa) == ::relspace::cpu::Isa::avx512_vnni ? HWY_CHOOSE_AVX3(function)      \
   : (isa) == ::relspace::cpu::Isa::portable  ? &HWY_STATIC_DISPATCH(function) \
                                              : &N_AVX2::function)
#else
#define RELSPACE_FOR_ISA(isa, function) (static_cast<void>(isa), +HWY_STATIC_DISPATCH(function))
#endif
