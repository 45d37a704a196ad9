#include <gmock/gmock.h>

#include "core/backoff.h"
#include "core/encoding.h"
#include "core/json.h"
#include "core/parallel.h"
#include "core/text.h"
#include "support/environment.h"

namespace crdsync::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

TEST(Backoff, GrowsByHalfFromOneSecondWithJitterUpToFiveMinutes) {
  Backoff backoff = Backoff::forFailures();
  std::set<Duration> atTheCap;
  Duration base = 1s;
  for (int attempt = 0; attempt < 60; ++attempt, base = std::min<Duration>(base * 3 / 2, 5min)) {
    const Duration wait = backoff.next();
    EXPECT_GE(wait, std::min<Duration>(base, 4min));
    EXPECT_LE(wait, std::min<Duration>(base * 6 / 5, 5min));
    if (base == 5min) atTheCap.insert(wait);
  }
  EXPECT_GT(atTheCap.size(), 1);
  backoff.reset();
  EXPECT_LE(backoff.next(), 1200ms);
  EXPECT_EQ(backoff.next(20s), 20s);
}

TEST(Durations, AreReadAsGoReadsThem) {
  EXPECT_EQ(parseDuration("1h30m"), 90min);
  EXPECT_EQ(parseDuration("1.5s"), 1500ms);
  EXPECT_EQ(parseDuration("100ms"), 100ms);
  for (const char* bad : {"", "10", "-1s", "1d", "s", "1s2", "infs", "nans", "99999999999999h"}) {
    EXPECT_THAT(errorOf([&] { parseDuration(bad); }), HasSubstr("not a duration")) << bad;
  }
}

TEST(Timestamps, HonourTheOffset) {
  EXPECT_EQ(formatTimestamp(parseTimestamp("2026-01-31T12:00:00.5+02:00")), "2026-01-31T10:00:00Z");
  EXPECT_EQ(formatTimestamp(parseTimestamp("2026-01-31T10:00:00Z"), true), "2026-01-31T10:00:00.000000Z");
  EXPECT_THAT(errorOf([] { parseTimestamp("tomorrow"); }), HasSubstr("RFC 3339"));
}

TEST(Text, CannotSteerATerminal) {
  EXPECT_EQ(escapeUnprintable("a\x1b[2J\n\xc2\x9b\xe2\x80\xae"
                              "Zoë"),  // NOLINT(misc-misleading-bidirectional)
            R"(a\u001b[2J\u000a\u009b\u202eZoë)");
  EXPECT_EQ(abbreviate("東京東京", 10), "東京...");
  EXPECT_EQ(shellQuote("w:.a[*]'"), R"('w:.a[*]'\''')");
}

TEST(Text, UrlsLoseTheirCredentials) {
  EXPECT_EQ(withoutCredentials("https://bot:p@s/s@git.example.com/a.git?token=1"),
            "https://git.example.com/a.git");
  EXPECT_EQ(withoutCredentials("git@example.com:a/b.git"), "git@example.com:a/b.git");
  EXPECT_EQ(withoutCredentials("file:///srv/a@b"), "file:///srv/a@b");
}

TEST(JsonText, EscapesOnlyWhatYamlWouldMisread) {
  EXPECT_EQ(toJsonText("\x7f \xc2\x85 😀"), R"("\u007f \u0085 😀")");
  EXPECT_THAT(errorOf([] { parseJson(std::string(100'000, '[') + std::string(100'000, ']')); }),
              HasSubstr("nested deeper"));
}

TEST(Encoding, MatchesKnownValuesAndRefusesDamage) {
  EXPECT_THAT(sha256Hex("abc"), testing::StartsWith("ba7816bf8f01cfea"));
  EXPECT_EQ(toBase64("ab"), "YWI=");
  EXPECT_EQ(fromBase64("YW\nI="), "ab");
  EXPECT_EQ(fromBase64("YWI"), std::nullopt);
  EXPECT_EQ(fromBase64("YWJj-x"), std::nullopt);
  const std::string text(200'000, 'x');
  EXPECT_EQ(gunzip(gzip(text), text.size()), text);
  EXPECT_THAT(errorOf([&] { gunzip(gzip(text), 1000); }), HasSubstr("too large"));
  EXPECT_THAT(errorOf([&] { gunzip(gzip(text).substr(0, 50), text.size()); }), HasSubstr("damaged"));
}

TEST(ParallelFor, RethrowsTheFirstFailureByIndex) {
  const auto failFromFive = [](std::size_t index) {
    if (index >= 5) throw Error(std::to_string(index));
  };
  EXPECT_EQ(errorOf([&] { parallelFor(100, 4, failFromFive); }), "5");
}

TEST(Processes, GetTheirInputAndAreStoppedAtTheTimeLimit) {
  EXPECT_EQ(mustRun({.arguments = {"cat"}, .input = "hello"}), "hello");
  EXPECT_THAT(errorOf([] { Process({.arguments = {"sleep", "10"}}).wait(50ms); }), HasSubstr("within 50ms"));
  EXPECT_THAT(errorOf([] { run({.arguments = {"no-such-program"}}); }),
              HasSubstr("can't run no-such-program"));
}

}  // namespace
}  // namespace crdsync::test
