#include "report/html/markup.h"

#include "base/text.h"

namespace lowtide {

std::string EscapeHtml(std::string_view text) {
  std::string escaped;
  for (const char c : Printable(text)) {
    if (std::string_view("<>&\"'").contains(c)) {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

}  // namespace lowtide
