#include "catalog/http.h"

#include <atomic>
#include <memory>
#include <mutex>
#include <new>

#include <curl/curl.h>

#include "base/units.h"
#include "storage/aws/settings.h"

namespace lowtide {
namespace {

// A catalog answers with a table's whole metadata.
constexpr size_t kMaxAnswerBytes = 256 * kMiB;
constexpr long kConnectSeconds = 10;
constexpr long kAnswerSeconds = 120;

using CurlHandle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;

size_t AppendAnswer(char* bytes, size_t /*one*/, size_t count, void* answer) {
  std::string& body = static_cast<HttpAnswer*>(answer)->body;
  if (body.size() + count > kMaxAnswerBytes) return CURL_WRITEFUNC_ERROR;
  body.append(bytes, count);
  return count;
}

class CurlSender {
 public:
  CurlSender() { curl_global_init(CURL_GLOBAL_DEFAULT); }

  Result<HttpAnswer> Send(const HttpCall& call) {
    CurlHandle handle = Take();
    CURL* curl = handle.get();
    curl_slist* list = curl_slist_append(nullptr, "Expect:");
    for (const std::string& header : call.headers) list = curl_slist_append(list, header.c_str());
    const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(list,
                                                                              curl_slist_free_all);
    HttpAnswer answer;
    curl_easy_setopt(curl, CURLOPT_URL, call.url.c_str());
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, list);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "lowtide");
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, kAnswerSeconds);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, &AppendAnswer);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer);
    if (!certificates_.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, certificates_.c_str());
    if (call.body) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call.body->c_str());

    const CURLcode code = curl_easy_perform(curl);
    if (code == CURLE_WRITE_ERROR) {
      return Fail(ErrorKind::kIo, "its answer is larger than {}", FormatBytes(kMaxAnswerBytes));
    }
    if (code != CURLE_OK) {
      if (answered_) return Fail(ErrorKind::kTransient, "no answer: {}", curl_easy_strerror(code));
      return Fail(ErrorKind::kInvalid, "it cannot be reached: {}; check the catalog's URL",
                  curl_easy_strerror(code));
    }
    answered_ = true;
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    answer.status = static_cast<int>(status);
    curl_easy_reset(curl);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(handle));
    return answer;
  }

 private:
  // A handle keeps its connection open.
  CurlHandle Take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) idle_.emplace_back(curl_easy_init(), curl_easy_cleanup);
    CurlHandle handle = std::move(idle_.back());
    idle_.pop_back();
    if (!handle) throw std::bad_alloc();
    return handle;
  }

  std::string certificates_ = TrustedCertificates();
  std::atomic<bool> answered_ = false;
  std::mutex mutex_;
  std::vector<CurlHandle> idle_;
};

}  // namespace

HttpSender NewHttpSender() {
  return [sender = std::make_shared<CurlSender>()](const HttpCall& call) {
    return sender->Send(call);
  };
}

std::string EscapeForUrl(std::string_view text) {
  if (text.empty()) return "";
  const std::unique_ptr<char, decltype(&curl_free)> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  if (!escaped) throw std::bad_alloc();
  return escaped.get();
}

}  // namespace lowtide
