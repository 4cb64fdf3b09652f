#include "host/runtime/fields.hpp"

#include <gmock/gmock.h>

namespace relspace {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Fields, AWholeNumberMayHaveAPoint) {
  int rounds = 0;
  Fields(Settings{{"rounds", "5.0"}}).integer("rounds", rounds, 1, 10);
  EXPECT_EQ(rounds, 5);
  EXPECT_THROW(Fields(Settings{{"rounds", "5.5"}}).integer("rounds", rounds, 1, 10), UsageError);
}

TEST(Fields, TakeWhatWasGivenAndElseKeepTheirValues) {
  Fields fields({{"rounds", "007"}, {"alpha", "1/8,2"}});
  int rounds = 100;
  std::vector<double> alphas{1};
  double ridge = 0.1;
  std::optional<double> position;
  fields.integer("rounds", rounds, 1, 1000);
  fields.numbers("alpha", alphas, 0, 10);
  fields.number("ridge", ridge, 0, 1);
  fields.number("position", position, 0, 1);
  EXPECT_EQ(rounds, 7);
  EXPECT_EQ(alphas, (std::vector{0.125, 2.0}));
  EXPECT_EQ(ridge, 0.1);
  EXPECT_FALSE(position.has_value());
  EXPECT_EQ(fields.written(), (Settings{{"rounds", "7"}, {"alpha", "0.125,2"}, {"ridge", "0.1"}}));
  EXPECT_TRUE(fields.declared().contains("position"));
}

TEST(Fields, WrittenNumbersReadBackExactly) {
  Fields first(Settings{{"alpha", "1/3"}});
  double alpha = 0;
  first.number("alpha", alpha, 0, 1);
  double again = 0;
  Fields(first.written()).number("alpha", again, 0, 1);
  EXPECT_EQ(again, 1.0 / 3);
}

TEST(Fields, ABadValueIsNamed) {
  double ridge = 0;
  for (const char* typed : {"", "x", "1x", "nan", "1/0", "-1", "2", "0.5,0.5", "0,5"}) {
    EXPECT_THAT([&] { Fields(Settings{{"ridge", typed}}).number("ridge", ridge, 0, 1); },
                ThrowsMessage<UsageError>(HasSubstr("ridge")))
        << typed;
  }
  std::string vote = "a";
  EXPECT_THAT([&] { Fields(Settings{{"vote", "x"}}).choice("vote", vote, {"a", "b"}); },
              ThrowsMessage<UsageError>(HasSubstr("a, b")));
}

}  // namespace
}  // namespace relspace
