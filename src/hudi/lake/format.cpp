#include "hudi/lake/format.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "hudi/audit/checks/index_checks.h"
#include "hudi/format/file_names.h"
#include "hudi/lake/table.h"
#include "hudi/recovery/losses.h"
#include "hudi/recovery/needed_files.h"
#include "hudi/recovery/undelete.h"
#include "hudi/table/paths.h"

namespace lowtide {
namespace {

class HudiFormat final : public lake::TableFormat {
 public:
  explicit HudiFormat(HudiSettingsFor options) : options_(std::move(options)) {}

  std::string_view name() const override { return "hudi"; }
  std::string_view metadata_folder() const override { return ".hoodie/"; }
  bool names_files_by_uri() const override { return false; }
  bool IsScratch(std::string_view path) const override { return IsScratchPath(path); }
  bool HasStep(StepKind kind) const override { return IsTableStep(kind); }

  // The first .hoodie in a key, as a metadata table is part of its table.
  std::optional<std::string_view> RootOf(std::string_view key) const override {
    for (size_t at = key.find(".hoodie/"); at != std::string_view::npos;
         at = key.find(".hoodie/", at + 1)) {
      if (at == 0 || key[at - 1] == '/') return key.substr(0, at);
    }
    return std::nullopt;
  }

  std::optional<TablePath> Place(std::string_view path) const override {
    return PlaceHudiPath(path);
  }

  bool MarksData(std::string_view key) const override {
    return IsPartitionMetadataName(BaseName(key));
  }

  bool IsNamedAsOwn(std::string_view path) const override {
    return path.starts_with(metadata_folder()) || MarksData(path) ||
           ViewDataFileName(BaseName(path)).has_value();
  }

  // A stray .hoodie folder has no properties, no instant and no partition.
  Result<bool> IsPresent(const lake::Site& site) const override {
    if (!LT_TRY(site.files(kPropertiesPath)).empty()) return true;
    return std::ranges::any_of(LT_TRY(site.files("")), [&](const ObjectInfo& file) {
      return file.key.starts_with(metadata_folder())
                 ? ParseInstantFileName(BaseName(file.key)).has_value()
                 : MarksData(file.key);
    });
  }

  Result<std::unique_ptr<lake::Table>> Open(const lake::Site& site) const override {
    return NewHudiTable(site, options_);
  }

  Result<Losses> FindLosses(const lake::Site& site, const VersionHistory& history) const override {
    return lowtide::FindLosses(site.root, HudiFiles(LT_TRY(site.files(""))), history);
  }

  Result<UndeletePlan> PlanUndelete(const lake::Site& site, const VersionHistory& history,
                                    const Losses& losses, const RunDeletions* run) const override {
    const ChangeOptions options = LT_TRY(options_(site.root.Uri())).change;
    const std::vector<ObjectInfo> files = HudiFiles(LT_TRY(site.files("")));
    HudiUndeletePlan plan =
        LT_TRY(run != nullptr ? PlanUndo(site.root, files, history, losses, *run)
                              : PlanRestoring(site.root, files, losses.Restorable()));
    UndeletePlan outline = plan;
    if (!plan.empty()) {
      outline.needs = LT_TRY(MissingFlags(plan.restored, options));
    }
    outline.apply = [plan = std::move(plan), options](Clock& clock, const Progress& progress) {
      return ApplyUndelete(plan, options, clock, progress);
    };
    return outline;
  }

  std::vector<Finding> AdviseOnIndexes(const IndexFacts& facts) const override {
    std::optional<Finding> finding =
        facts.present.files ? CheckMissingIndex(facts) : CheckNoMetadataTable(facts);
    return finding ? std::vector{std::move(*finding)} : std::vector<Finding>();
  }

  void WeighByUse(const IndexFacts& facts, std::span<Finding> findings) const override {
    WeighSmallFiles(facts, findings);
  }

 private:
  HudiSettingsFor options_;
};

}  // namespace

std::shared_ptr<const lake::TableFormat> NewHudiFormat(HudiSettingsFor options) {
  return std::make_shared<HudiFormat>(std::move(options));
}

}  // namespace lowtide
