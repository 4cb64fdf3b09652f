#include "base/settings.hpp"

#include <gmock/gmock.h>

namespace relspace {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Settings, TakesWhatWasAskedElseTheDefault) {
  SettingsReader reader({{"rounds", "007"}, {"alpha", "1/8,2"}});
  EXPECT_EQ(reader.integer("rounds", 100, 1, 1000), 7);
  EXPECT_EQ(reader.numbers("alpha", {1}, 0, 10), (std::vector{0.125, 2.0}));
  EXPECT_EQ(reader.number("ridge", 0.1, 0, 1), 0.1);
  EXPECT_EQ(reader.used(), (Settings{{"rounds", "7"}, {"alpha", "0.125,2"}, {"ridge", "0.1"}}));
}

TEST(Settings, RecordedNumbersReadBackExactly) {
  SettingsReader first(Settings{{"alpha", "1/3"}});
  first.number("alpha", 0, 0, 1);
  EXPECT_EQ(SettingsReader(first.used()).number("alpha", 0, 0, 1), 1.0 / 3);
}

TEST(Settings, ABadValueIsNamed) {
  for (const char* typed : {"", "x", "1x", "nan", "1/0", "-1", "2", "0.5,0.5", "0,5"}) {
    EXPECT_THAT([&] { SettingsReader(Settings{{"ridge", typed}}).number("ridge", 0, 0, 1); },
                ThrowsMessage<UsageError>(HasSubstr("ridge")))
        << typed;
  }
  EXPECT_THAT([] { SettingsReader(Settings{{"vote", "x"}}).choice("vote", "a", {"a", "b"}); },
              ThrowsMessage<UsageError>(HasSubstr("a, b")));
}

}  // namespace
}  // namespace relspace
