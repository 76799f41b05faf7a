#include <cstdio>
#include <cstdlib>

#include "api/lowtide.h"

int main(int argc, char** argv) {
  const int status = lowtide::api::Main(argc, argv);
  // All files are closed by now, and taking the libraries down would only cost time.
  static_cast<void>(std::fflush(nullptr));
  std::quick_exit(status);
}
