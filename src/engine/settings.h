#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

// SET and SHOW. These touch only the session's own fields, so they need no turn.
namespace tailrace {

struct Session;

// Both throw for an unknown name. Without a value, it is reset.
void ApplySetting(const std::string& name, const std::optional<std::string>& value, Session& session);
std::string ReadSetting(const std::string& name, const Session& session);

// Those that PostgreSQL reports to its clients, spelled as it does.
std::vector<std::pair<std::string, std::string>> ReportedSettings(const Session& session);

}  // namespace tailrace
