#include "storage/journal.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include "base/enums.h"
#include "base/json.h"
#include "base/setting.h"
#include "base/text.h"
#include "base/units.h"

namespace lowtide {
namespace {

constexpr int kVersion = 1;
constexpr std::string_view kLineStart = R"({"journal_version":)";
constexpr size_t kMaxLineBytes = 64 * kKiB;  // A key has at most 1,024 bytes.

Result<std::filesystem::path> DefaultPath(TimePoint now) {
  const std::optional<std::filesystem::path> folder = StateFolder();
  if (!folder) {
    return Fail(ErrorKind::kInvalid, "no home folder for the deletion journal: give {} FILE",
                Setting::kJournal);
  }
  std::string stamp = FormatTime(now);
  std::erase(stamp, ':');
  return *folder / "journals" / fmt::format("{}-{}.jsonl", stamp, RandomUuid().substr(0, 8));
}

std::unexpected<Error> CannotWrite(ErrorKind kind, const std::filesystem::path& path) {
  return Fail(kind, "{}: cannot write the deletion journal: {}; give another with {}",
              path.string(), std::generic_category().message(errno), Setting::kJournal);
}

// Whether JSON has it as it is, with no escape.
bool IsPlainText(std::string_view text) {
  return std::ranges::all_of(text,
                             [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; });
}

void AddField(std::string_view name, const std::string& text, std::string& lines) {
  lines.append(",\"").append(name).append("\":");
  if (IsPlainText(text)) {
    lines.append(1, '"').append(text).append(1, '"');
  } else {
    lines += DumpJson(text);
  }
}

void AddLine(const JournalEntry& entry, DeleteReason reason, const std::string& time,
             std::string& lines) {
  fmt::format_to(std::back_inserter(lines), R"({}{},"time":"{}","reason":"{}")", kLineStart,
                 kVersion, time, Name(reason));
  AddField("uri", entry.uri, lines);
  lines.append(R"(,"bytes":)").append(std::to_string(entry.bytes));
  if (!entry.version_id.empty()) AddField("version_id", entry.version_id, lines);
  if (!entry.upload_id.empty()) AddField("upload_id", entry.upload_id, lines);
  lines += "}\n";
}

Result<JournalEntry> FromJson(const Json& line) {
  const auto text = [&](const char* key) {
    const auto found = line.find(key);
    return found != line.end() && found->is_string() ? found->get<std::string>() : std::string();
  };
  if (!line.is_object() || !line.contains("journal_version")) {
    return Fail(ErrorKind::kInvalid, "this is not a lowtide deletion journal");
  }
  if (line["journal_version"] != kVersion) {
    return Fail(ErrorKind::kInvalid, "journal version {} needs a newer lowtide",
                DumpJson(line["journal_version"]));
  }
  const std::optional<TimePoint> time = ParseTime(text("time"));
  if (!time || text("uri").empty() || !line.contains("bytes") ||
      !line["bytes"].is_number_integer()) {
    return Fail(ErrorKind::kInvalid, "the entry lacks its time, uri or bytes");
  }
  const std::optional<DeleteReason> reason = FromName<DeleteReason>(text("reason"));
  if (!reason) {
    return Fail(ErrorKind::kInvalid, "the reason '{}' is unknown, or needs a newer lowtide",
                text("reason"));
  }
  return JournalEntry{.uri = text("uri"),
                      .bytes = line["bytes"].get<int64_t>(),
                      .version_id = text("version_id"),
                      .upload_id = text("upload_id"),
                      .reason = *reason,
                      .time = *time};
}

// A line that ends with its URI and size. Thousands in a row start alike, and one of them is
// parsed.
struct PlainLine {
  std::string_view start;
  std::string_view uri;
  int64_t bytes;
};

std::optional<PlainLine> SplitPlainLine(std::string_view line) {
  constexpr std::string_view kBeforeUri = R"(,"uri":")";
  constexpr std::string_view kAfterUri = R"(","bytes":)";
  const size_t start = line.find(kBeforeUri);
  if (start == std::string_view::npos) return std::nullopt;
  std::string_view rest = line.substr(start + kBeforeUri.size());
  const std::string_view uri = rest.substr(0, rest.find(kAfterUri));
  if (uri.empty() || uri.size() == rest.size() || !IsPlainText(uri)) return std::nullopt;
  rest.remove_prefix(uri.size() + kAfterUri.size());
  const int64_t bytes = ParseInteger(rest.substr(0, rest.size() - 1)).value_or(0);
  if (rest != std::to_string(bytes) + '}') return std::nullopt;
  return PlainLine{line.substr(0, start), uri, bytes};
}

bool IsCutShort(std::string_view line) {
  return line.starts_with(kLineStart) ? !line.ends_with('}') : kLineStart.starts_with(line);
}

}  // namespace

std::optional<std::filesystem::path> StateFolder() {
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  if (state && *state) return std::filesystem::path(state) / "lowtide";
  if (home && *home) return std::filesystem::path(home) / ".local/state/lowtide";
  return std::nullopt;
}

std::string_view Name(DeleteReason reason) {
  switch (reason) {
    case DeleteReason::kClean:
      return "clean";
    case DeleteReason::kOrphans:
      return "orphans";
    case DeleteReason::kSavepoint:
      return "savepoint";
    case DeleteReason::kRollback:
      return "rollback";
    case DeleteReason::kRestore:
      return "restore";
    case DeleteReason::kArchive:
      return "archive";
    case DeleteReason::kMarkers:
      return "markers";
    case DeleteReason::kIndex:
      return "index";
    case DeleteReason::kMetadata:
      return "metadata";
    case DeleteReason::kPurge:
      return "purge";
  }
  return {};
}

Journal::Journal(std::filesystem::path path, const Clock& clock)
    : clock_(clock), path_(std::move(path)) {}

Journal::~Journal() {
  if (file_ < 0) return;
  const bool unused = created_ && ::lseek(file_, 0, SEEK_END) == 0;
  ::close(file_);
  if (unused) ::unlink(path_.c_str());
}

Result<> Journal::OpenFile() {
  if (file_ >= 0) return {};
  if (path_.empty()) path_ = LT_TRY(DefaultPath(clock_.Now()));
  std::error_code ignored;  // Opening the file reports the cause.
  std::filesystem::create_directories(path_.parent_path(), ignored);
  created_ = !std::filesystem::exists(path_, ignored);
  file_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (file_ < 0) return CannotWrite(ErrorKind::kInvalid, path_);
  return {};
}

Result<> Journal::Prepare() {
  const std::scoped_lock lock(mutex_);
  return OpenFile();
}

Result<> Journal::Record(DeleteReason reason, std::span<const JournalEntry> entries) {
  const std::string time = FormatTime(clock_.Now());
  std::string lines;
  for (const JournalEntry& entry : entries) AddLine(entry, reason, time, lines);
  return Append(std::move(lines));
}

Result<> Journal::Copy(std::span<const JournalEntry> entries) {
  std::string lines;
  for (const JournalEntry& entry : entries)
    AddLine(entry, entry.reason, FormatTime(entry.time), lines);
  return Append(std::move(lines));
}

Result<> Journal::Append(std::string lines) {
  if (lines.empty()) return {};

  const std::scoped_lock lock(mutex_);
  LT_TRY(OpenFile());
  char last = '\n';
  const off_t size = ::lseek(file_, 0, SEEK_END);
  if (size > 0 && ::pread(file_, &last, 1, size - 1) == 1 && last != '\n') lines.insert(0, "\n");
  for (std::string_view rest = lines; !rest.empty();) {
    const ssize_t written = ::write(file_, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) return CannotWrite(ErrorKind::kIo, path_);
    if (written > 0) rest.remove_prefix(written);
  }
  // EINVAL: a pipe or a terminal, which has nothing to flush.
  if (::fsync(file_) != 0 && errno != EINVAL) return CannotWrite(ErrorKind::kIo, path_);
  used_ = true;
  return {};
}

std::optional<std::string> Journal::path() const {
  const std::scoped_lock lock(mutex_);
  return used_ ? std::optional(path_.string()) : std::nullopt;
}

Result<std::vector<JournalEntry>> ReadJournal(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    return Fail(ErrorKind::kInvalid, "{}: cannot read the journal: {}", path.string(),
                std::generic_category().message(errno));
  }
  std::vector<JournalEntry> entries;
  std::string buffer(kMaxLineBytes, '\0');
  std::optional<std::string> last_start;  // If the last entry is from a PlainLine.
  int64_t number = 1;
  for (; file.getline(buffer.data(), kMaxLineBytes); ++number) {
    std::string_view line = buffer.c_str();
    line = WithoutBom(line);
    line = Trim(line);
    if (IsCutShort(line)) continue;
    const std::optional<PlainLine> plain = SplitPlainLine(line);
    if (plain && plain->start == last_start) {
      const JournalEntry& last = entries.back();
      JournalEntry alike{std::string(plain->uri), plain->bytes, last.version_id,
                         last.upload_id,          last.reason,  last.time};
      entries.push_back(std::move(alike));
      continue;
    }
    last_start = plain.transform([](const PlainLine& split) { return std::string(split.start); });
    Result<JournalEntry> entry = FromJson(ParseJson(line).value_or(Json()));
    if (!entry) return At(fmt::format("{}, line {}", path.string(), number), entry.error());
    entries.push_back(std::move(*entry));
  }
  if (!file.eof() && !file.bad()) {
    return Fail(
        ErrorKind::kInvalid,
        "{}, line {}: longer than the limit of {}, so this is not a lowtide deletion journal",
        path.string(), number, FormatBytes(kMaxLineBytes));
  }
  if (!file.eof()) {
    return Fail(ErrorKind::kInvalid, "{}: this is not a lowtide deletion journal", path.string());
  }
  return entries;
}

Result<> CheckDeleteLimit(int64_t bytes, std::optional<int64_t> limit) {
  if (!limit || bytes <= *limit) return {};
  return Fail(
      ErrorKind::kRefused,
      "the plan deletes {} ({} bytes), more than {} ({}); raise the limit or narrow the run",
      FormatBytes(bytes), FormatCount(bytes), Setting::kMaxDeleteBytes, FormatBytes(*limit));
}

}  // namespace lowtide
