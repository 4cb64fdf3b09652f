// As RELSPACE_FOR_ISA, but the portable path takes SSSE3 where the CPU has it: below that, Highway
// 1.0 has no vectors on x86-64, and SIFT takes over three times as long.
#pragma once

#include "kernels/cpu/dispatch.hpp"

#if HWY_TARGETS & HWY_SSSE3
#define RELSPACE_SIFT_FOR_ISA(isa, function)                                  \
  ((isa) == ::relspace::cpu::Isa::portable && __builtin_cpu_supports("ssse3") \
       ? &N_SSSE3::function                                                   \
       : RELSPACE_FOR_ISA(isa, function))
#else
#define RELSPACE_SIFT_FOR_ISA RELSPACE_FOR_ISA
#endif
