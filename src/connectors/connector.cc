#include "connectors/connector.h"

#include <algorithm>

namespace tailrace {

const ConnectorKind* FindConnector(const Options& options) {
  static const std::vector<ConnectorKind> kKinds = {FileConnector(), NexmarkConnector()};
  if (!options.Has("connector") && !options.Has("path")) return nullptr;
  std::vector<std::string> names;
  for (const ConnectorKind& kind : kKinds) names.push_back(kind.name);
  return &*std::ranges::find(kKinds, options.OneOf("connector", names).value_or("file"), &ConnectorKind::name);
}

}  // namespace tailrace
