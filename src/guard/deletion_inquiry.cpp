#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "core/keys.h"
#include "core/text.h"
#include "guard/inquiry.h"
#include "safety/accepts.h"
#include "safety/standing_accepts.h"
#include "safety/subject.h"
#include "set/live_state.h"
#include "upgrade/deletion_backup.h"

namespace crdsync::guard {
namespace {

constexpr std::size_t kNamedObjects = 3;

class DeletionInquiry : public Inquiry {
 public:
  DeletionInquiry(const Means& means, Json crd)
      : means_(means),
        keeper_{means.writer, false,
                [this](const backup::Notice& notice) {
                  backupMessage_ = notice.note.message;
                  means_.announce(notice);
                }},
        crd_(std::move(crd)),
        outline_(schema::Crd::outline(crd_)),
        state_(LiveState::of(at(crd_, "metadata"))),
        goesWithoutBackup_(
            contains(safety::acceptsAnnotatedOn(crd_), nameOf(Rule::NoBackup), safety::withoutRenewal)) {}

  [[nodiscard]] std::string key() const override {
    return toJsonText({state_.uid, state_.generation, state_.deletionConfirmed, goesWithoutBackup_});
  }
  [[nodiscard]] bool needsObjects() const override { return !state_.terminating && outline_.established; }
  [[nodiscard]] bool hasLostTrack() override { return !saved_ || saved_->hasLostTrack(kMostWrites); }

  Decision decide(bool dryRun) override {
    if (!needsObjects()) return {};
    if (outline_.readableVersion().empty()) return decideUnseen("it serves no version", dryRun);
    try {
      if (!saved_) {
        const Affected objects = listObjects();
        if (objects.count == 0) return {};
        if (!state_.deletionConfirmed) {
          return deny(fmt::format("it has {} ({})", countOf(objects.count, "object"),
                                  listSome(objects.objects, kNamedObjects, objects.count)),
                      "To have its objects backed up and delete it anyway", "");
        }
        keeper_.probe(means_.context);
      }
      if (dryRun) return {.warnings = {outline_.name + ": its objects will be backed up"}};
      if (!saved_) saved_.emplace(means_.context, keeper_, crd_);
      saved_->catchUp();
      return {.warnings = {outline_.name + ": " + backupMessage_}};
    } catch (const kube::ApiError& error) {
      if (error.retry() == Retry::Soon && !error.conversionFailed()) throw;
      return decideUnseen(error.what(), dryRun);
    }
  }

 private:
  /// Those that are being deleted already lose nothing.
  [[nodiscard]] Affected listObjects() const {
    safety::AffectedObjects objects;
    const auto onPage = [&](const Json& items) {
      for (const Json& item : items) {
        if (!at(item, "metadata").contains("deletionTimestamp"))
          objects.add({.object = item}, std::set<std::string>());
      }
    };
    means_.context.reader.list(kube::Resource::of(outline_, outline_.readableVersion()).path(),
                               {.view = kube::View::Metadata}, onPage, means_.context.stop);
    return objects.summary();
  }

  Decision decideUnseen(const std::string& why, bool dryRun) {
    if (!state_.deletionConfirmed || !goesWithoutBackup_) {
      return deny("its objects can't be read: " + why, "To delete it anyway, with no backup",
                  fmt::format(" {}={}", keys::kAccept, nameOf(Rule::NoBackup)));
    }
    const std::string message = "confirmed deletion of the CRD, with no backup of its objects";
    if (!dryRun) keeper_.announceUnsaved(crd_, message);
    return {.warnings = {outline_.name + ": " + message}};
  }

  [[nodiscard]] Decision deny(const std::string& why, const char* way,
                              const std::string& moreAnnotations) const {
    return {.denial =
                fmt::format("{} is not deleted, because {}. {}, first run: {} {}=true{}", outline_.name, why,
                            way, annotatingCommand(outline_.name), keys::kConfirmDeletion, moreAnnotations)};
  }

  Means means_;
  backup::Keeper keeper_;
  Json crd_;
  schema::Crd outline_;
  LiveState state_;
  bool goesWithoutBackup_;
  std::optional<upgrade::DeletionBackup> saved_;
  std::string backupMessage_;
};

}  // namespace

std::unique_ptr<Inquiry> inquireIntoDeletion(const Means& means, Review review) {
  return std::make_unique<DeletionInquiry>(means, std::move(review.live));
}

}  // namespace crdsync::guard
