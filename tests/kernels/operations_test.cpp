#include <set>

#include "kernels/operations/all.hpp"
#include "kernels/problems/problems.hpp"
#include "tests/kernels/conformance.hpp"

namespace relspace {
namespace {

CONFORMANCE_SUITE(Operations);

TEST_P(Operations, SolveRandomProblemsAsTheReferenceDoes) {
  for (const Problem& problem : all_problems()) {
    std::uint64_t seed = 1;
    for (const Index scale : {1, 1, 2, 3, 8}) {
      EXPECT_EQ(disagreement(problem, *backend, ++seed, scale), "") << "at scale " << scale;
    }
  }
}

// Notes which operations it runs.
struct Listener : OperationRunner {
  mutable std::set<std::string_view> heard;
  void run(std::string_view type, const void* operation) const override {
    heard.insert(type);
    reference::make_operations()->run(type, operation);
  }
};

template <class... Operations>
std::set<std::string_view> types_in(OperationList<Operations...> /*list*/) {
  return {typeid(Operations).name()...};
}

TEST(Problems, TryEveryOperation) {
  const auto backend = std::const_pointer_cast<Backend>(reference::make_backend());
  backend->operations = std::make_unique<Listener>();
  for (const Problem& problem : all_problems()) disagreement(problem, *backend, 1, 1);
  EXPECT_EQ(static_cast<const Listener&>(*backend->operations).heard, types_in(all_operations));
}

}  // namespace
}  // namespace relspace
