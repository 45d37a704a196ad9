#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <thread>

#include "core/input_limits.h"
#include "snapshots.h"

namespace crdsync::source {
namespace {

TEST(MemorySource, IsDeliveredOnce) {
  const auto reader = openReader(MemorySource{{{"a", "1"}, {"b", "2"}}});
  EXPECT_EQ(contentsOf(reader->poll({})), (Files{{"a", "1"}, {"b", "2"}}));
  EXPECT_FALSE(reader->poll({}));
}

class FolderSource : public testing::Test {
 protected:
  TemporaryFolder folder;
  std::filesystem::path top = folder.path();
  FileSource source{{top}};
};

TEST_F(FolderSource, ReadsManifestsAtAnyDepthAndLeavesOutHiddenAndOtherFiles) {
  writeFiles(top, {{"a.yaml", "1"},
                   {"x/y/b.YML", "2"},
                   {"c.Json", "3"},
                   {"README.md", ""},
                   {".d.yaml", ""},
                   {".github/e.yaml", ""}});
  EXPECT_EQ(readOnce(source), (Files{{"a.yaml", "1"}, {"x/y/b.YML", "2"}, {"c.Json", "3"}}));
}

TEST_F(FolderSource, ReadsANamedFileWhateverItsExtension) {
  writeFiles(top, {{"x/.bundle.txt", "1"}});
  EXPECT_EQ(readOnce(FileSource{{top / "x/.bundle.txt"}}), (Files{{".bundle.txt", "1"}}));
}

TEST_F(FolderSource, FollowsAMountedConfigMapThroughAnUpdate) {
  writeFiles(top, {{"..1/a.yaml", "old"}, {"..2/a.yaml", "new"}});
  std::filesystem::create_symlink("..1", top / "..data");
  std::filesystem::create_symlink("..data/a.yaml", top / "a.yaml");
  const auto reader = openReader(source);
  EXPECT_EQ(contentsOf(reader->poll({})), (Files{{"a.yaml", "old"}}));
  remove(top / "..data");
  std::filesystem::create_symlink("..2", top / "..data");
  EXPECT_EQ(contentsOf(reader->poll({})), (Files{{"a.yaml", "new"}}));
}

TEST_F(FolderSource, CountsAFileReachedTwiceOnceUnderItsOwnName) {
  writeFiles(top, {{"z/real.yaml", "1"}});
  std::filesystem::create_symlink("z/real.yaml", top / "alias.yaml");
  std::filesystem::create_symlink("z", top / "folder");
  EXPECT_EQ(readOnce(FileSource{{top, top / "z", top / "z/real.yaml"}}), (Files{{"z/real.yaml", "1"}}));
}

TEST_F(FolderSource, ReturnsNothingUntilContentChanges) {
  writeFiles(top, {{"a.yaml", "1"}});
  const auto reader = openReader(source);
  ASSERT_TRUE(reader->poll({}));
  writeFiles(top, {{"a.yaml", "1"}});
  EXPECT_FALSE(reader->poll({}));
  writeFiles(top, {{"a.yaml", "2"}});
  EXPECT_EQ(contentsOf(reader->poll({})), (Files{{"a.yaml", "2"}}));
  remove(top / "a.yaml");
  EXPECT_EQ(contentsOf(reader->poll({})), Files{});
}

TEST_F(FolderSource, NeverGivesContentThatDisagreesWithTheFingerprint) {
  writeFiles(top, {{"a.yaml", "1"}});
  const auto reader = openReader(source);
  const auto snapshot = reader->poll({});
  writeFiles(top, {{"a.yaml", "2"}});
  EXPECT_THAT(failureOf([&] { contentsOf(snapshot); }), StartsWith("soon: "));
  writeFiles(top, {{"a.yaml", "1"}});
  EXPECT_EQ(contentsOf(reader->poll({})), (Files{{"a.yaml", "1"}}));
}

TEST_F(FolderSource, KnowsOldFilesByTheirTimestampsAndMissesNoChange) {
  writeFiles(top, {{"kept/a.yaml", "1"},
                   {"edited/a.yaml", "1"},
                   {"closed/a.yaml", "1"},
                   {"mounted/..1/a.yaml", "1"},
                   {"mounted/..2/a.yaml", "2"}});
  std::filesystem::create_symlink("..1/a.yaml", top / "mounted/a.yaml");
  permissions(top, std::filesystem::perms::all);
  permissions(top / "closed/a.yaml", std::filesystem::perms::none);
  const std::ifstream damaged("/proc/self/mem");  // It opens, but its first byte can't be read.
  std::this_thread::sleep_for(std::chrono::milliseconds(2100));  // Younger timestamps are not trusted.

  const auto kept = openReader(FileSource{{top / "kept"}});
  EXPECT_EQ(contentsOf(kept->poll({})), (Files{{"a.yaml", "1"}}));
  EXPECT_FALSE(kept->poll({}));

  const auto edited = openReader(FileSource{{top / "edited"}});
  const auto beforeTheEdit = edited->poll({});
  const auto modified = last_write_time(top / "edited/a.yaml");
  writeFiles(top, {{"edited/a.yaml", "2"}});
  last_write_time(top / "edited/a.yaml", modified);
  EXPECT_THAT(failureOf([&] { contentsOf(beforeTheEdit); }), StartsWith("soon: "));
  EXPECT_EQ(contentsOf(edited->poll({})), (Files{{"a.yaml", "2"}}));

  const auto mounted = openReader(FileSource{{top / "mounted"}});
  const auto beforeTheUpdate = mounted->poll({});
  remove(top / "mounted/a.yaml");
  std::filesystem::create_symlink("..2/a.yaml", top / "mounted/a.yaml");
  EXPECT_THAT(failureOf([&] { contentsOf(beforeTheUpdate); }), StartsWith("soon: "));
  EXPECT_EQ(contentsOf(mounted->poll({})), (Files{{"a.yaml", "2"}}));

  const auto unreadable = openReader(FileSource{{"/proc/self/mem"}});
  EXPECT_THAT(failureOf([&] { contentsOf(unreadable->poll({})); }), StartsWith("soon: "));
  EXPECT_THAT(pollFailure(*unreadable), HasSubstr("Input/output error"));

  const Unprivileged user;
  EXPECT_THAT(pollFailure(FileSource{{top / "closed"}}), HasSubstr("a.yaml: Permission denied"));
}

TEST_F(FolderSource, ReportsADanglingLinkOnceAndRecovers) {
  std::filesystem::create_symlink("gone", top / "a.yaml");
  std::filesystem::create_symlink("gone-too", top / "README.md");
  const auto reader = openReader(source);
  EXPECT_THAT(pollFailure(*reader), HasSubstr("a.yaml: the link leads nowhere"));
  EXPECT_FALSE(reader->poll({}));
  writeFiles(top, {{"gone", "1"}});
  EXPECT_EQ(contentsOf(reader->poll({})), (Files{{"a.yaml", "1"}}));
}

TEST_F(FolderSource, RefusesAMissingPathALoopAndAPipeAmongTheFiles) {
  EXPECT_THAT(pollFailure(FileSource{{top / "typo"}}), HasSubstr("typo: no such file"));
  std::filesystem::create_symlink(".", top / "self");
  EXPECT_THAT(pollFailure(source), HasSubstr("self: the link leads in a loop"));
  ASSERT_EQ(mkfifo((top / "a.yaml").c_str(), 0600), 0);
  EXPECT_THAT(pollFailure(source), HasSubstr("a.yaml: not a regular file"));
}

TEST_F(FolderSource, RefusesWhatItMayNotRead) {
  writeFiles(top, {{"x/a.yaml", "1"}});
  permissions(top, std::filesystem::perms::all);
  permissions(top / "x/a.yaml", std::filesystem::perms::none);
  const Unprivileged user;
  EXPECT_THAT(pollFailure(source), HasSubstr("a.yaml: Permission denied"));
}

TEST_F(FolderSource, RefusesAFolderThatItMayNotList) {
  create_directory(top / "x");
  permissions(top, std::filesystem::perms::all);
  permissions(top / "x", std::filesystem::perms::none);
  const Unprivileged user;
  EXPECT_THAT(pollFailure(source), HasSubstr("x: Permission denied"));
}

TEST_F(FolderSource, RefusesFilesPastTheSizeLimits) {
  for (const char* name : {"a.yaml", "b.yaml", "c.yaml", "d.yaml", "e.yaml"}) {
    writeFile(top / name, "");
    resize_file(top / name, limits::kFileBytes);
  }
  EXPECT_THAT(pollFailure(source), HasSubstr("e.yaml: takes the source past its limit of 512 MiB"));
  resize_file(top / "a.yaml", limits::kFileBytes + 1);
  EXPECT_THAT(pollFailure(source), HasSubstr("a.yaml: larger than the limit of 128 MiB"));
}

TEST_F(FolderSource, TakesAGlobThatStartsWithTheFolderUnlessItWouldHideMore) {
  writeFiles(top, {{"a/x.yaml", "1"}, {"a/y.yaml", "2"}, {"b/z.yaml", "3"}});
  source = {{top / "a", top / "b"}, {top / "a/x.yaml"}};
  EXPECT_EQ(readOnce(source), (Files{{"y.yaml", "2"}, {"z.yaml", "3"}}));
  EXPECT_TRUE(isExcluded(source, "x.yaml"));
  writeFiles(top, {{"b/x.yaml", "4"}});
  EXPECT_THAT(pollFailure(source), HasSubstr("would also hide"));
}

TEST_F(FolderSource, WaitsForANamedPipeWithoutDelayingAStop) {
  ASSERT_EQ(mkfifo((top / "pipe").c_str(), 0600), 0);
  const auto reader = openReader(FileSource{{top / "pipe"}});
  EXPECT_THROW(reader->poll(Deadline(20ms).token()), Cancelled);
  {
    const FileDescriptor writer(open((top / "pipe").c_str(), O_WRONLY));
    ASSERT_EQ(write(writer.get(), "ab", 2), 2);
    EXPECT_THROW(reader->poll(Deadline(20ms).token()), Cancelled);
    ASSERT_EQ(write(writer.get(), "c", 1), 1);
  }
  EXPECT_EQ(contentsOf(reader->poll({})), (Files{{"pipe", "abc"}}));
  EXPECT_FALSE(reader->poll({}));
}

FileDescriptor finishedPipe(std::string_view content) {
  std::array<int, 2> ends{};
  EXPECT_EQ(pipe(ends.data()), 0);
  const FileDescriptor writer(ends[1]);
  EXPECT_EQ(write(writer.get(), content.data(), content.size()), std::ssize(content));
  return FileDescriptor(ends[0]);
}

TEST_F(FolderSource, RemembersStandardInputAndProcessSubstitutionsWhenAFileChanges) {
  const FileDescriptor ownInput(dup(STDIN_FILENO));
  dup2(finishedPipe("in").get(), STDIN_FILENO);
  const FileDescriptor substitution = finishedPipe("sub");
  const std::string number = std::to_string(substitution.get());
  const auto reader = openReader(FileSource{{"-", "/dev/fd/" + number, top, "-"}});
  const auto first = reader->poll({});
  dup2(ownInput.get(), STDIN_FILENO);
  EXPECT_EQ(first->files.at(0).displayPath, "stdin");
  writeFiles(top, {{"a.yaml", "1"}});
  EXPECT_EQ(contentsOf(reader->poll({})), (Files{{"-", "in"}, {number, "sub"}, {"a.yaml", "1"}}));
}

}  // namespace
}  // namespace crdsync::source
