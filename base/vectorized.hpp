// Marks a function of plain loops to be compiled for each x86 level and chosen at load time.
// What it calls gets the wide instructions only if it is inlined.
#pragma once

#if !defined(__x86_64__) || defined(__clang__) || defined(__SANITIZE_THREAD__)
#define RELSPACE_VECTORIZED
#elif defined(RELSPACE_WITHOUT_AVX512)
#define RELSPACE_VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define RELSPACE_VECTORIZED \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#endif
