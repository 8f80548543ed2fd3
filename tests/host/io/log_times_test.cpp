#include <gmock/gmock.h>

#include "host/io/logs/times.hpp"
#include "tests/support/models.hpp"

namespace tracegap::test {
namespace {

double time_of(std::string_view text) {
  return static_cast<double>(logs::TimeReader().read(text, {"log", 7}));
}

std::string fault_in_times(std::initializer_list<std::string_view> texts) {
  return error_of([&] {
    logs::TimeReader reader;
    for (const std::string_view text : texts) reader.read(text, {"log", 7});
  });
}

// From `date -u -d '2024-09-05 13:45:10' +%s`.
constexpr double kMoment = 1'725'543'910;

TEST(LogTimes, OneMomentHasManySpellings) {
  for (const char* text : {"2024-09-05 13:45:10", "2024-09-05T13:45:10Z", "2024/9/5, 1:45:10 PM",
                           "5 Sept. 2024 13:45:10 UTC", "SEPTEMBER 5, 2024 13:45:10 gmt",
                           "05sep24 13:45:10", "2024 Sep 05 13:45:10", "05.09.2024 13:45:10",
                           "2024-09-05T15:45:10.000+02:00", "2024-09-05 19:15:10+0530",
                           "2024-09-05 05:45:10-08", "2024-09-04 23:45:10 -1400", "1725543910"})
    EXPECT_EQ(time_of(text), kMoment) << text;
}

TEST(LogTimes, PartsMayBeLeftOut) {
  EXPECT_EQ(time_of("1970-01-02"), 86'400);
  EXPECT_EQ(time_of("31 Dec 69"), -86'400);
  EXPECT_EQ(time_of("12:05 am"), 300);
  EXPECT_EQ(time_of("12:00 pm"), 12 * 3600);
  EXPECT_EQ(time_of("75:30"), 75.5 * 3600);
  EXPECT_DOUBLE_EQ(time_of("0:00:01,25"), 1.25);
  EXPECT_EQ(time_of("-1,5"), -1.5);
}

TEST(LogTimes, TheDatesTogetherTellWhetherTheDayComesFirst) {
  logs::TimeReader reader;
  const logs::Time unclear = reader.read("09/05/2024 13:45:10", {});
  EXPECT_TRUE(reader.may_be_day_first() && reader.may_be_month_first());
  EXPECT_EQ(unclear, time_of("2024-05-09 13:45:10"));
  EXPECT_EQ(logs::TimeReader().with_month_first(unclear), kMoment);
  const logs::Time clear = reader.read("09/15/2024 13:45:10", {});
  EXPECT_TRUE(!reader.may_be_day_first() && reader.may_be_month_first());
  EXPECT_EQ(logs::TimeReader().with_month_first(clear), kMoment + 10 * 86'400);
}

TEST(LogTimes, AFaultNamesItsRow) {
  using testing::ContainsRegex;
  for (const char* text :
       {"soon", "nan", "2023-02-29", "2024-13-01", "1:", "123-4", "12:00 CET", "1:00+"})
    EXPECT_THAT(fault_in_times({text}), ContainsRegex("^log:7: .*cannot be read")) << text;
  EXPECT_THAT(fault_in_times({"13/01/2024", "01/13/2024"}),
              ContainsRegex("01/13/2024' is no date"));
  EXPECT_THAT(fault_in_times({"2024-01-13", "13/01/2024"}), ContainsRegex("not written as those"));
  EXPECT_THAT(fault_in_times({"01/02/2024 00:30+01:00"}), ContainsRegex("has a zone"));
}

}  // namespace
}  // namespace tracegap::test
