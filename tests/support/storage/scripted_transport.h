#pragma once

#include <deque>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "storage/aws/transport.h"

namespace lowtide {

/// Gives prepared answers in order, and keeps the requests. For one thread.
class ScriptedTransport final : public AwsTransport {
 public:
  std::string DefaultRegion() const override { return "us-east-1"; }
  std::string CustomEndpoint() const override { return endpoint; }

  Result<AwsAnswer> Send(const AwsRequest& request) override {
    requests.push_back(request);
    requests.back().body = bodies_.emplace_back(request.body);
    if (answers.empty()) throw std::logic_error("a request more than the script has");
    AwsAnswer answer = std::move(answers.front());
    answers.pop_front();
    return answer;
  }

  std::string endpoint;
  std::deque<AwsAnswer> answers;
  std::vector<AwsRequest> requests;

 private:
  std::deque<std::string> bodies_;
};

}  // namespace lowtide
