#include "with_service.h"

#include <thread>

#include "base/cancel.h"
#include "base/clock.h"

namespace tailrace {

void WithService(const std::function<void(Service&)>& use) {
  NobodyListens operator_client;
  Service service({}, {}, LocalDisk(), LocalDisk(), operator_client);
  service.Open({});
  std::thread user([&] {
    use(service);
    RequestInterrupt();
  });
  service.Run([] {});
  user.join();
  service.Close();
  ClearInterrupt();
}

}  // namespace tailrace
