#include "base/files.h"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/text.h"

namespace lowtide {
namespace {

std::string LastSystemError() { return std::generic_category().message(errno); }

}  // namespace

Result<std::string> ReadUserFile(const std::filesystem::path& path, int64_t max_bytes) {
  std::ifstream in(path, std::ios::binary);
  std::string bytes;
  std::array<char, 16 * kKiB> chunk{};
  while (in) {
    in.read(chunk.data(), chunk.size());
    bytes.append(chunk.data(), in.gcount());
    if (std::ssize(bytes) > max_bytes) {
      return Fail(ErrorKind::kInvalid, "{}: larger than the limit of {}", path.string(),
                  FormatBytes(max_bytes));
    }
  }
  if (!in.eof()) return Fail(ErrorKind::kInvalid, "{}: {}", path.string(), LastSystemError());
  return bytes;
}

Result<> WriteUserFile(const std::filesystem::path& path, std::string_view bytes) {
  namespace fs = std::filesystem;
  std::error_code error;
  // Renaming would replace a link, a pipe or /dev/stdout in place of writing to it.
  const fs::file_status status = fs::symlink_status(path, error);
  const bool in_place = fs::exists(status) && !fs::is_regular_file(status);
  const fs::path draft = in_place ? path : fs::path(path.string() + "." + RandomUuid());

  std::ofstream out(draft, std::ios::binary);
  out << bytes;
  out.close();
  error = out ? std::error_code() : std::error_code(errno, std::generic_category());
  if (!error && !in_place) fs::rename(draft, path, error);
  if (!error) return {};
  const std::string cause = error.message();
  if (!in_place) fs::remove(draft, error);
  return Fail(ErrorKind::kIo, "cannot write {}: {}", path.string(), cause);
}

}  // namespace lowtide
