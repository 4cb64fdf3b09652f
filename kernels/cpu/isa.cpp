#include "kernels/cpu/isa.hpp"

#include <array>

#include "base/text.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace relspace::cpu {

#if defined(__x86_64__)
// Older Clangs' __builtin_cpu_supports does not know this feature.
static bool has_avx_vnni() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) != 0 && (eax & bit_AVXVNNI) != 0;
}
#endif

std::vector<Isa> supported_isas() {
  std::vector<Isa> isas;
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
#ifndef RELSPACE_WITHOUT_AVX512
  if (avx2 && __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    isas.push_back(Isa::avx512_vnni);
  }
#endif
  static const bool avx_vnni = has_avx_vnni();  // cpuid is slow in a virtual machine.
  if (avx2 && avx_vnni) isas.push_back(Isa::avx_vnni);
  if (avx2) isas.push_back(Isa::avx2);
#elif defined(__aarch64__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) isas.push_back(Isa::arm_dot);
#endif
  isas.push_back(Isa::portable);
  return isas;
}

std::string name_of(Isa isa) {
  constexpr std::array names{"avx512-vnni", "avx-vnni", "avx2", "arm-dot", "portable"};
  return names[static_cast<size_t>(isa)];
}

Isa isa_named(const std::string& name) {
  std::vector<std::string> names;
  for (const Isa isa : supported_isas()) {
    if (name_of(isa) == name) return isa;
    names.push_back(name_of(isa));
  }
  throw Error(text("this CPU has no path '", name, "'; it has ", joined(names)));
}

}  // namespace relspace::cpu
