#include "hudi/format/file_names.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"

namespace lowtide {
namespace {

bool AllDigits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

bool IsWriteToken(std::string_view text) {
  const size_t first = text.find('-');
  const size_t last = text.rfind('-');
  return first != last && AllDigits(text.substr(0, first)) &&
         AllDigits(text.substr(first + 1, last - first - 1)) && AllDigits(text.substr(last + 1));
}

// Removes and returns what follows the last `separator`. Null if there is none.
std::optional<std::string_view> TakeLast(std::string_view& text, char separator) {
  const size_t at = text.rfind(separator);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view last = text.substr(at + 1);
  text = text.substr(0, at);
  return last;
}

// <file id>_<write token>_<instant>.<extension>
std::optional<DataFileNameView> ParseBaseName(std::string_view name) {
  const auto extension = TakeLast(name, '.');
  if (extension != "parquet" && extension != "hfile" && extension != "orc" &&
      extension != "lance") {
    return std::nullopt;
  }
  const auto instant = TakeLast(name, '_');
  const auto token = TakeLast(name, '_');
  if (!token || name.empty() || !IsInstantTime(*instant) || !IsWriteToken(*token)) {
    return std::nullopt;
  }
  return DataFileNameView{
      .file_id = name, .instant = *instant, .write_token = *token, .extension = *extension};
}

// <file id>_<instant>.log.<version>[_<write token>][.cdc], after the leading dot.
std::optional<DataFileNameView> ParseLogName(std::string_view name) {
  const bool changes = name.ends_with(".cdc") || name.ends_with("-cdc");
  if (changes) name.remove_suffix(4);
  const size_t mark = name.rfind(".log.");
  if (mark == std::string_view::npos) return std::nullopt;
  std::string_view head = name.substr(0, mark);
  std::string_view version = name.substr(mark + 5);
  const auto instant = TakeLast(head, '_');
  const auto token = TakeLast(version, '_');
  if (!instant || head.empty() || !IsInstantTime(*instant) || (token && !IsWriteToken(*token)) ||
      !AllDigits(version) || version.size() > 9) {
    return std::nullopt;
  }
  return DataFileNameView{.kind = changes ? FileKind::kChangeLog : FileKind::kLog,
                          .file_id = head,
                          .instant = *instant,
                          .write_token = token.value_or(""),
                          .log_version = static_cast<int>(*ParseInteger(version))};
}

}  // namespace

std::optional<DataFileNameView> ViewDataFileName(std::string_view name) {
  return name.starts_with('.') ? ParseLogName(name.substr(1)) : ParseBaseName(name);
}

std::optional<DataFileName> ParseDataFileName(std::string_view name) {
  const std::optional<DataFileNameView> view = ViewDataFileName(name);
  if (!view) return std::nullopt;
  return DataFileName{.kind = view->kind,
                      .file_id = std::string(view->file_id),
                      .instant = std::string(view->instant),
                      .write_token = std::string(view->write_token),
                      .log_version = view->log_version,
                      .extension = std::string(view->extension)};
}

std::string BaseFileName(std::string_view file_id, std::string_view write_token,
                         std::string_view instant, std::string_view extension) {
  return fmt::format("{}_{}_{}.{}", file_id, write_token, instant, extension);
}

std::string LogFileName(std::string_view file_id, std::string_view instant, int version,
                        std::string_view write_token) {
  return fmt::format(".{}_{}.log.{}_{}", file_id, instant, version, write_token);
}

bool IsPartitionMetadataName(std::string_view name) {
  if (!name.starts_with(kPartitionMetadataName)) return false;
  name.remove_prefix(kPartitionMetadataName.size());
  return name.empty() || name == ".parquet" || name == ".orc";
}

bool IsInstantTime(std::string_view text) { return text.size() >= 14 && AllDigits(text); }

std::optional<TimePoint> ParseInstantTime(std::string_view instant) {
  if (!IsInstantTime(instant)) return std::nullopt;
  const auto part = [&](size_t at, size_t size = 2) { return instant.substr(at, size); };
  return ParseTime(fmt::format("{}-{}-{}T{}:{}:{}.{:0<3}", part(0, 4), part(4), part(6), part(8),
                               part(10), part(12), part(14, 3)));
}

std::string FormatInstantTime(TimePoint time) {
  std::string digits = FormatTime(time);
  std::erase_if(digits, [](char c) { return c < '0' || c > '9'; });
  const Duration millis = time - std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{}{:03}", digits, millis.count());
}

}  // namespace lowtide
