#include "hudi/lake/table.h"

#include <optional>
#include <utility>

#include "base/text.h"
#include "hudi/audit/checks/checks.h"
#include "hudi/audit/root_causes.h"
#include "hudi/audit/verify.h"
#include "hudi/format/file_names.h"
#include "hudi/lake/plan.h"
#include "hudi/recovery/needed_files.h"
#include "hudi/report/timeline.h"
#include "hudi/table/commit/refusals.h"
#include "hudi/table/metadata/update.h"

namespace lowtide {
namespace {

bool IsMetadataPath(std::string_view path) {
  return path.starts_with(".hoodie/") || IsPartitionMetadataName(BaseName(path));
}

class HudiTable final : public lake::Table {
 public:
  HudiTable(lake::Site site, HudiSettingsFor options)
      : site_(std::move(site)), options_(std::move(options)) {}

  Result<> ForEachNeeded(const lake::VisitNeed& visit) override {
    LT_TRY(ForEachBorrowed(visit));
    const std::vector<ObjectInfo> files = HudiFiles(LT_TRY(site_.files("")));
    const Needed needed = LT_TRY(NeededFiles(site_.root, files));
    for (const ObjectInfo& file : files) {
      const auto found = needed.find(file.key);
      if (found != needed.end()) {
        visit(site_.root.Uri(file.key), found->second);
      } else if (IsMetadataPath(file.key) || ParseDataFileName(BaseName(file.key))) {
        visit(site_.root.Uri(file.key), lake::Need::kUntilCleaned);
      }
    }
    return {};
  }

  Result<> ForEachBorrowed(const lake::VisitNeed& visit) override {
    const TableConfig config = LT_TRY(Config());
    const std::optional<std::string> source = BootstrapSource(config);
    if (source && (config.has_bootstrap_index || ShowsMetadataBootstrap(LT_TRY(site_.files(""))))) {
      visit(*source, lake::Need::kLive);
    }
    return {};
  }

  // Only a bootstrapped table borrows. Its properties say from where, and it has an index.
  bool MayHideReferences() override {
    const Result<std::vector<ObjectInfo>> index = site_.files(std::string(kBootstrapIndexFolder));
    return !Config() && (!index || std::ranges::any_of(*index, [](const ObjectInfo& file) {
      return file.key.ends_with(".hfile");
    }));
  }

  Result<> Audit(FileClasses& classes, const Pricing& pricing, lake::Review& review) override {
    for (const ObjectInfo& file : classes.files()) {
      if (IsMetadataPath(file.key)) classes.Assign(file, ByteClass::kMetadata);
    }
    const Result<> read = Read(classes, pricing, review);
    if (FailedWith(read, ErrorKind::kUnsupported)) {
      review.findings.push_back(UnsupportedTable(site_.root.Uri(), {read.error().message}));
    } else if (FailedWith(read, ErrorKind::kCorrupt) || FailedWith(read, ErrorKind::kNotFound)) {
      review.findings.push_back(DamagedTable(site_.root, read.error(), review.version.has_value()));
    }
    return read;
  }

  Result<Verification> Verify(bool deep, const Progress& progress) override {
    const Ages ages = LT_TRY(options_(site_.root.Uri())).change.ages;
    return lowtide::Verify(site_.root,
                           {.ages = ages, .now = site_.now, .deep = deep, .progress = progress});
  }

  Result<lake::History> ReadHistory(bool archived) override {
    const lowtide::Table table = LT_TRY(lowtide::Table::Open(site_.root));
    const lowtide::History history = LT_TRY(lowtide::ReadHistory(table, archived));
    return lake::History{ToJson(history), ToText(history), history.damaged()};
  }

  std::unique_ptr<lake::Plan> PlanSteps(const std::set<StepKind>& kinds,
                                        const NeededBy& needed_by) override {
    const Result<HudiSettings> options = options_(site_.root.Uri());
    auto plan = std::make_unique<HudiPlan>(site_.root, options.value_or(HudiSettings()), kinds);
    const Result<> planned =
        options ? plan->Make(needed_by, site_.now) : std::unexpected(options.error());
    if (planned) return plan;
    for (Step& step : plan->steps) step.Stop(planned.error());
    return plan;
  }

 private:
  const Result<TableConfig>& Config() {
    if (!config_) config_ = ReadTableConfig(site_.root);
    return *config_;
  }

  Result<> Read(FileClasses& classes, const Pricing& pricing, lake::Review& out) {
    const std::string uri = site_.root.Uri();
    if (site_.is_old && FailedWith(Config(), ErrorKind::kNotFound)) {
      return Fail(
          ErrorKind::kIo,
          "{}: has no hoodie.properties now, so it may have been dropped since the inventory", uri);
    }
    const TableConfig config = LT_TRY(Config());
    out.name = config.name;
    out.version = config.version;
    out.type = Name(config.type);
    out.kind = fmt::format(
        "Hudi {}", config.type == TableType::kCopyOnWrite ? "copy-on-write" : "merge-on-read");
    out.findings.append_range(CheckOutdatedHudi(uri, config));
    LT_TRY(CheckLayoutKnown(config));

    const auto files = [&] { return HudiFiles({classes.files().begin(), classes.files().end()}); };
    std::optional<std::vector<ObjectInfo>> copy;  // It doubles the memory, and is seldom needed.
    if (HasLookalikes(classes.files())) copy = files();
    Result<TableState> state = ReadTableState(site_.root, config, copy ? *copy : classes.files());
    if (FailedWith(state, ErrorKind::kNotFound)) {
      // The table has moved on since the listing. Class the listed files by what it says now.
      state = ReadTableStateNow(site_.root, files());
    }
    const HudiSettings options = LT_TRY(options_(uri));
    const TableReview review = LT_TRY(
        ReviewTable(LT_TRY(std::move(state)), classes,
                    {options.retention, options.change.ages, options.change.zone}, site_, pricing));
    std::vector<Finding> findings = CheckUpkeep(review);
    out.avoidable_usd = StorageUsd(findings);
    if (!site_.is_old) findings.append_range(LT_TRY(ConfirmedDangers(review.state)));
    out.findings.append_range(NestEffects(std::move(findings), review));
    out.retention = ToJson(review.retention);
    out.retention_in_words = InWords(review.retention);
    out.shape = review.shape;
    out.is_changeable =
        CheckUnderstood(review.table()) && CheckIndexesAllow(config, ChangeKind::kClean);
    return {};
  }

  // The census saw each part of the table at a different moment, so look again before an alarm.
  Result<std::vector<Finding>> ConfirmedDangers(const TableState& state) const {
    if (state.accounts.missing.empty() && state.mismatch.empty()) return CheckIntegrity(state);
    const TableState fresh = LT_TRY(ReadTableState(site_.root));
    return CheckIntegrity(fresh);
  }

  const lake::Site site_;
  const HudiSettingsFor options_;
  std::optional<Result<TableConfig>> config_;
};

}  // namespace

std::unique_ptr<lake::Table> NewHudiTable(lake::Site site, HudiSettingsFor options) {
  return std::make_unique<HudiTable>(std::move(site), std::move(options));
}

}  // namespace lowtide
