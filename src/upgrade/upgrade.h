#pragma once

#include <set>
#include <string>

#include "backup/keeper.h"
#include "upgrade/crd_editor.h"
#include "upgrade/intent.h"
#include "upgrade/rewriter.h"

namespace crdsync::upgrade {

/// Takes one CRD through the phases of its change. Its calls throw RemoteError.
class Upgrade {
 public:
  struct Surroundings {
    const Targets& source;
    safety::Excuses& excuses;
    const backup::Keeper& keeper;
    std::string commit;
    bool objectsFollow =
        false;  ///< The pass writes objects of the kind, so the new schema must be in force by then.
  };

  /// All but `intent` must outlive it. What happens is noted in `result`.
  Upgrade(const Context& context, kube::Writer& writer, const Step& step, Intent intent,
          Surroundings surroundings, StepResult& result);

  /// Goes as far as it can without narrowing the CRD, and finds out whether the server and the backups' store
  /// will take the rest.
  void prepare();
  /// Ends it as held, for a reason that lies elsewhere.
  void callOff(Outcome why);
  /// Goes on until the end, or until a phase that waits for the rest of the pass.
  void begin();
  /// Goes on until the end. If the phase is Moving, the excusing objects must have been written and deleted.
  void finish();

  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] const std::set<ObjectId>& excused() const { return intent_.assessment.excused; }
  /// The CRD may be read-only. That must not outlast the pass.
  [[nodiscard]] bool triesAReplacement() const { return intent_.facts.triesAReplacement; }
  /// While it awaits its webhook or the excusing objects: the CRD with the versions that can be used.
  [[nodiscard]] const schema::Crd& usable() const { return usable_; }

 private:
  using Role = CrdEditor::Role;

  void advance();
  void probeBackups();
  void runPhase();
  void undoTrial();
  /// False if it leaves the broken webhook in place.
  bool mendWebhook();
  void reveal();
  /// A client may then write through it too, so the live webhook is tried on that way first.
  void openRevealedStorage();
  void expand();
  /// Judges the wider CRD itself, and backs up what it lets go. False if that holds the change.
  bool mayExpandTo(const Form& before, const Form& form);
  /// A wider CRD may serve more versions and yet keep the live webhook, which the judgement did not try.
  bool mayServeThroughTheLiveWebhook(const Form& before, const Form& form);
  void holdForTheLiveWebhook(Outcome why, const Form& live);
  /// An object that was written while the wider CRD went in may show a loss that the judgement could not.
  void takeBackALossyWebhook(const Form& before);
  void rehearse();
  void narrowTo(const Json& crd, Role role, const std::string& rewriteVia = {});
  void migrate(const IsStale& isRetired);
  void renameManagers(const IsStale& isRetired);
  void withdraw();
  void giveUpReplacement();
  void conclude();

  void judgeAgain(bool withExcuses, bool mayReveal = false);
  void noteScaffolding(const UpgradeNotes& notes);
  void hold(Outcome why);
  [[nodiscard]] Outcome holdAsUntried(const std::string& why) const;
  void saveBeforeServing(const Form& before, const Form& form);
  /// The form to narrow to, with the accepts that it spends.
  [[nodiscard]] Form spending(const Form& live, const Json& crd, Role role,
                              const safety::Assessment& assessment);
  [[nodiscard]] safety::StandingAccepts accepts();
  /// One for the whole change, over all its phases and passes.
  const std::string& backupName();
  void applyInterim(Form form, Role role = Role::Interim);
  [[nodiscard]] Form baseline();
  [[nodiscard]] Json proposed();
  /// The manifest with the versions that it retires still served.
  [[nodiscard]] Json switching();

  const Context& context_;
  kube::Writer& writer_;
  const Step& step_;
  Intent intent_;
  Surroundings surroundings_;
  StepResult& result_;
  CrdEditor editor_;
  Phase phase_;
  bool triedManifest_ = false;
  bool hasRevealed_ = false;
  bool wentBack_ = false;  ///< It applied a form in order to learn something, and then had to take that back.
  bool rewriteLetsGo_ = false;
  schema::Crd usable_;
  std::string backupName_;
  std::set<std::string> acceptsUsed_;  ///< By the phases so far.
};

}  // namespace crdsync::upgrade
