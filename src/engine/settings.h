#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// SET and SHOW. These touch only the session's own fields, so they need no turn.
namespace tailrace {

struct Session;

// Both throw for an unknown name. Without a value, it is reset, and the name "all" resets all.
void ApplySetting(const std::string& name, const std::optional<std::string>& value, Session& session);
std::string ReadSetting(const std::string& name, const Session& session);

// The same for a statement: a rollback takes it back. If it `is_local`, so does a commit.
void ChangeSetting(const std::string& name, const std::optional<std::string>& value, bool is_local, Session& session);
// Nothing for an unknown name.
std::optional<std::string> FindSetting(const std::string& name, const Session& session);
// In the case that PostgreSQL gives it.
std::string SpellSetting(const std::string& name);

struct ListedSetting {
  std::string_view name;
  std::string value;
  std::string_view about;
  bool can_change;
};
std::vector<ListedSetting> ListSettings(const Session& session);

// By client_min_messages.
bool WantsNotices(const Session& session);

// Those that PostgreSQL reports to its clients, spelled as it does.
std::vector<std::pair<std::string, std::string>> ReportedSettings(const Session& session);

}  // namespace tailrace
