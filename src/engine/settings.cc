#include "engine/settings.h"

#include <algorithm>

#include "data/interval.h"
#include "data/number_text.h"
#include "engine/session.h"

namespace tailrace {
namespace {

constexpr size_t kMaxCustomSettings = 1000;
constexpr size_t kMaxSettingBytes = 64 << 10;
constexpr size_t kMaxApplicationName = 63;
constexpr std::string_view kIsolationNames[] = {"read committed", "repeatable read", "serializable"};

// A value that is being set.
struct NewValue {
  [[noreturn]] void Refuse(std::string hint) const {
    throw Error(sqlstate::kBadParameter, "invalid value for parameter \"{}\": {}", name, Excerpt(text))
        .WithHint(std::move(hint));
  }

  bool AsSwitch() const {
    if (const std::optional<bool> on = ParseBoolean(text)) return *on;
    throw Error(sqlstate::kBadParameter, "parameter \"{}\" requires a Boolean value", name)
        .WithHint("It is on or off.");
  }

  int64_t AsNumber(int64_t least, int64_t most) const {
    const std::optional<int64_t> number = ParseInteger(text);
    if (!number || *number < least || *number > most)
      Refuse(fmt::format("It is a whole number from {} to {}.", least, most));
    return *number;
  }

  // In microseconds.
  int64_t AsDuration() const {
    const std::optional<Interval> length = ParseInterval(LooksLikeNumber(text) ? text + " ms" : text);
    if (!length || length->months != 0 || length->Span() < 0 || length->Span() > Int128{INT32_MAX} * kMillisecond) {
      Refuse("It is a number of milliseconds, or a time such as '30s', of less than 25 days.");
    }
    return (static_cast<int64_t>(length->Span()) + kMillisecond / 2) / kMillisecond * kMillisecond;
  }

  std::string AsOneOf(std::initializer_list<std::string_view> choices) const {
    for (const std::string_view choice : choices) {
      if (EqualsIgnoringCase(choice, text)) return std::string(choice);
    }
    Refuse(fmt::format("It can be: {}.", Join(std::vector<std::string>(choices.begin(), choices.end()), ", ")));
  }

  ast::Isolation AsIsolation() const {
    if (EqualsIgnoringCase(text, "read uncommitted")) return ast::Isolation::kReadCommitted;
    const std::string level = AsOneOf({kIsolationNames[0], kIsolationNames[1], kIsolationNames[2]});
    return static_cast<ast::Isolation>(std::ranges::find(kIsolationNames, level) - std::begin(kIsolationNames));
  }

  std::string_view name;
  const std::string& text;
};

std::string SwitchText(bool on) { return on ? "on" : "off"; }
std::string IsolationText(ast::Isolation level) { return std::string(kIsolationNames[static_cast<size_t>(level)]); }

std::string DurationText(int64_t micros) {
  constexpr std::pair<int64_t, std::string_view> kUnits[] = {
      {kDay, "d"}, {kHour, "h"}, {kMinute, "min"}, {kSecond, "s"}};
  if (micros == 0) return "0";
  for (const auto& [length, unit] : kUnits) {
    if (micros % length == 0) return fmt::format("{}{}", micros / length, unit);
  }
  return fmt::format("{}ms", micros / kMillisecond);
}

// It goes into logs and back to the client.
std::string CheckApplicationName(const NewValue& value) {
  std::string name = value.text.substr(0, kMaxApplicationName);
  std::ranges::replace_if(
      name, [](char c) { return c < ' ' || c > '~'; }, '?');
  return name;
}

// SQL_ASCII asks for bytes as they are.
std::string CheckEncoding(const NewValue& value) {
  const std::string name = LooseName(value.text);
  if (name == "sqlascii") return "SQL_ASCII";
  if (name != "utf8" && name != "unicode") value.Refuse("The only encoding is UTF8.");
  return "UTF8";
}

// The order is for dates such as 1/2/2000, which are never read.
std::string CheckDateStyle(const NewValue& value) {
  std::string order = "MDY";
  for (const std::string_view part : Split(value.text, ',')) {
    const std::string word = ToUpper(Trim(part));
    if (word == "MDY" || word == "DMY" || word == "YMD") {
      order = word;
    } else if (word != "ISO") {
      value.Refuse("The only style is ISO.");
    }
  }
  return "ISO, " + order;
}

std::string CheckSearchPath(const NewValue& value) {
  const auto is_public = [](std::string_view name) {
    return EqualsIgnoringCase(Trim(name), "public") || Trim(name) == "\"public\"";
  };
  if (std::ranges::none_of(Split(value.text, ','), is_public))
    value.Refuse("All objects are in the schema public, so it must be on the path.");
  return value.text;
}

// One that has neither `check` nor `write` cannot be changed.
struct KnownSetting {
  std::string_view name;
  std::string_view initial;
  std::string_view about;
  bool is_reported = false;
  // If it only has to be remembered: gives the value as it is shown.
  std::string (*check)(const NewValue&) = nullptr;
  // If it is a field of the session.
  std::string (*read)(const Session&) = nullptr;
  void (*write)(const NewValue&, Session&) = nullptr;
};

template <int64_t WorkLimits::*kLimit>
constexpr KnownSetting LimitSetting(std::string_view name, std::string_view about) {
  return {.name = name,
          .initial = "default",
          .about = about,
          .read = [](const Session& session) { return std::to_string(session.tuning.limits.*kLimit); },
          .write =
              [](const NewValue& value, Session& session) {
                session.tuning.limits.*kLimit =
                    value.text == "default" ? WorkLimits().*kLimit : value.AsNumber(1, 1'000'000'000'000);
              }};
}

template <int64_t Session::*kTimeout>
constexpr KnownSetting TimeoutSetting(std::string_view name, std::string_view about) {
  return {.name = name,
          .initial = "0",
          .about = about,
          .read = [](const Session& session) { return DurationText(session.*kTimeout); },
          .write = [](const NewValue& value, Session& session) { session.*kTimeout = value.AsDuration(); }};
}

// By name, whatever its case.
constexpr KnownSetting kKnownSettings[] = {
    {"adaptive_filters", "on", "Whether the conditions of a filter are reordered as it runs.", false, nullptr,
     [](const Session& session) { return SwitchText(session.tuning.adaptive_filters); },
     [](const NewValue& value, Session& session) { session.tuning.adaptive_filters = value.AsSwitch(); }},
    {"application_name", "", "What the client calls itself.", true, CheckApplicationName},
    {"bytea_output", "hex", "How a BYTEA is printed.", false,
     [](const NewValue& value) { return value.AsOneOf({"hex"}); }},
    {"client_encoding", "UTF8", "The encoding of the client's text.", true, CheckEncoding},
    {"client_min_messages", "notice", "The least severe message that is sent.", false,
     [](const NewValue& value) {
       return value.AsOneOf({"debug5", "debug4", "debug3", "debug2", "debug1", "log", "notice", "warning", "error"});
     }},
    {"DateStyle", "ISO, MDY", "How dates are printed.", true, CheckDateStyle},
    {"default_table_access_method", "heap", "How tables are said to be stored."},
    {"default_transaction_isolation", "read committed", "The isolation level of a new transaction.", false, nullptr,
     [](const Session& session) { return IsolationText(session.default_mode.isolation); },
     [](const NewValue& value, Session& session) { session.default_mode.isolation = value.AsIsolation(); }},
    {"default_transaction_read_only", "off", "Whether a new transaction is read-only.", true, nullptr,
     [](const Session& session) { return SwitchText(session.default_mode.read_only); },
     [](const NewValue& value, Session& session) { session.default_mode.read_only = value.AsSwitch(); }},
    {"extra_float_digits", "1", "Above zero, a float is printed with the fewest digits that are exact.", false,
     [](const NewValue& value) { return std::to_string(value.AsNumber(1, 3)); }},
    TimeoutSetting<&Session::idle_in_transaction_timeout>("idle_in_transaction_session_timeout",
                                                          "How long a connection may be idle inside a transaction."),
    {"in_hot_standby", "off", "Whether this is a replica.", true},
    {"integer_datetimes", "on", "Whether binary times are integers.", true},
    {"IntervalStyle", "postgres", "How intervals are printed.", true,
     [](const NewValue& value) { return value.AsOneOf({"postgres"}); }},
    {"is_superuser", "", "Whether the user is an admin.", true, nullptr,
     [](const Session& session) { return SwitchText(session.identity.role == Role::kAdmin); }},
    {"jit", "off", "Allows queries to be compiled. None is.", false,
     [](const NewValue& value) { return SwitchText(value.AsSwitch()); }},
    {"lc_collate", "C", "The order of text."},
    {"lc_ctype", "C", "The classes of characters."},
    {"lock_timeout", "0", "How long to wait for a lock. Nothing waits for one.", false,
     [](const NewValue& value) { return DurationText(value.AsDuration()); }},
    {"max_identifier_length", "63", "The longest name that PostgreSQL's tools expect."},
    {"max_index_keys", "32", "The most columns in an index that PostgreSQL's tools expect."},
    LimitSetting<&WorkLimits::pattern_states>("max_pattern_states",
                                              "The most partial matches of a pattern for one key."),
    LimitSetting<&WorkLimits::rounds>("max_recursion", "The most rounds of a recursive query in one step."),
    LimitSetting<&WorkLimits::megabytes>("max_recursion_mb", "The most megabytes of a recursive query in one step."),
    LimitSetting<&WorkLimits::rule_events>("max_rule_events", "The most events that rules may derive from one event."),
    {"search_path", "\"$user\", public", "The schemas in which names are looked for.", false, CheckSearchPath},
    {"server_encoding", "UTF8", "The encoding of all text.", true},
    {"server_version", "15.0", "The version of PostgreSQL that clients are to expect.", true},
    {"server_version_num", "150000", "The same as a number."},
    {"session_authorization", "", "The user.", true, nullptr,
     [](const Session& session) { return session.identity.user; }},
    {"standard_conforming_strings", "on", "Whether a backslash in '...' is just that.", true,
     [](const NewValue& value) {
       if (!value.AsSwitch()) value.Refuse("For escapes, write E'...'.");
       return SwitchText(true);
     }},
    TimeoutSetting<&Session::statement_timeout>("statement_timeout", "How long a statement may run."),
    {"synchronous_commit", "on", "Allows a commit to be confirmed before it is durable. None is.", false,
     [](const NewValue& value) { return SwitchText(EqualsIgnoringCase(value.text, "local") || value.AsSwitch()); }},
    {"TimeZone", "local", "The zone in which times are read and printed.", true, nullptr,
     [](const Session& session) { return session.zone.Name(); },
     [](const NewValue& value, Session& session) {
       session.zone = EqualsIgnoringCase(value.text, "local") ? TimeZone() : TimeZone::Named(value.text);
     }},
    {"transaction_isolation", "read committed", "The isolation level of this transaction.", false, nullptr,
     [](const Session& session) { return IsolationText(session.transaction.mode.isolation); },
     [](const NewValue& value, Session& session) {
       Execute(ast::Transaction{.kind = ast::Transaction::Kind::kSet, .isolation = value.AsIsolation()}, session);
     }},
    {"transaction_read_only", "off", "Whether this transaction is read-only.", false, nullptr,
     [](const Session& session) { return SwitchText(session.transaction.mode.read_only); },
     [](const NewValue& value, Session& session) {
       Execute(ast::Transaction{.kind = ast::Transaction::Kind::kSet, .read_only = value.AsSwitch()}, session);
     }},
};

const KnownSetting* FindKnownSetting(std::string_view name) {
  const auto* found =
      std::ranges::find_if(kKnownSettings, [&](const KnownSetting& one) { return EqualsIgnoringCase(one.name, name); });
  return found == std::end(kKnownSettings) ? nullptr : found;
}

[[noreturn]] void ThrowUnknownSetting(const std::string& name) {
  std::vector<std::string> names;
  for (const KnownSetting& setting : kKnownSettings) names.emplace_back(setting.name);
  const std::string hint = DidYouMean(name, names);
  throw Error(sqlstate::kUndefinedObject, "unrecognized configuration parameter {}", Excerpt(name))
      .WithHint(hint.empty() ? "SHOW ALL lists the settings." : hint);
}

std::string ValueOfSetting(const KnownSetting& setting, const Session& session) {
  if (setting.read != nullptr) return setting.read(session);
  const auto found = session.other_settings.find(std::string(setting.name));
  return found != session.other_settings.end() ? found->second : std::string(setting.initial);
}

// These end with the transaction by themselves.
bool BelongsToTransaction(std::string_view name) { return ToLower(name).starts_with("transaction_"); }

void StoreSetting(const std::string& name, const std::optional<std::string>& value, Session& session) {
  session.has_new_settings = true;
  if (std::max(name.size(), value ? value->size() : 0) > kMaxSettingBytes) {
    throw Error(sqlstate::kLimitExceeded, "a setting can have at most {} bytes", kMaxSettingBytes);
  }
  const KnownSetting* setting = FindKnownSetting(name);
  if (setting == nullptr) {
    // As in PostgreSQL, a name with a dot is the application's own.
    if (name.find('.') == std::string::npos) ThrowUnknownSetting(name);
    if (session.other_settings.size() >= kMaxCustomSettings && !session.other_settings.contains(ToLower(name))) {
      throw Error(sqlstate::kLimitExceeded, "a connection can have at most {} settings", kMaxCustomSettings);
    }
    session.other_settings[ToLower(name)] = value.value_or("");
    return;
  }
  const std::string text = value.value_or(std::string(setting->initial));
  if (setting->write != nullptr) return setting->write({setting->name, text}, session);
  if (setting->check == nullptr)
    throw Error(sqlstate::kFixedSetting, "parameter \"{}\" cannot be changed", setting->name);
  std::string checked = setting->check({setting->name, text});
  session.other_settings[std::string(setting->name)] = std::move(checked);
}

// What RESET ALL is about.
std::vector<std::string> ResettableNames(const Session& session) {
  std::vector<std::string> names;
  for (const KnownSetting& setting : kKnownSettings) {
    if (setting.write != nullptr && !BelongsToTransaction(setting.name)) names.emplace_back(setting.name);
  }
  for (const auto& other : session.other_settings) names.push_back(other.first);
  return names;
}

void EndLocalSettings(Session& session) {
  for (const auto& [name, old] : std::exchange(session.settings_before_local, {})) StoreSetting(name, old, session);
}

}  // namespace

void ApplySetting(const std::string& name, const std::optional<std::string>& value, Session& session) {
  if (name != "all" || value) return StoreSetting(name, value, session);
  for (const std::string& one : ResettableNames(session)) StoreSetting(one, std::nullopt, session);
}

void ChangeSetting(const std::string& name, const std::optional<std::string>& value, bool is_local, Session& session) {
  if (name == "all" && !value) {
    for (const std::string& one : ResettableNames(session)) ChangeSetting(one, std::nullopt, is_local, session);
    return;
  }
  const std::optional<std::string> before = FindSetting(name, session);
  StoreSetting(name, value, session);
  if (BelongsToTransaction(name)) return;

  auto& at_end = session.settings_before_local;
  const std::string key = ToLower(name);
  const bool was_local = at_end.contains(key);
  const std::optional<std::string> lasting = was_local ? at_end[key] : before;
  session.transaction.OnRollback([&session, key, before, was_local, lasting] {
    StoreSetting(key, before, session);
    session.settings_before_local.erase(key);
    if (was_local) session.settings_before_local[key] = lasting;
  });
  if (!is_local) {
    at_end.erase(key);
  } else if (!was_local) {
    at_end[key] = lasting;
    session.transaction.OnEnd([&session] { EndLocalSettings(session); });
  }
}

std::optional<std::string> FindSetting(const std::string& name, const Session& session) {
  if (const KnownSetting* setting = FindKnownSetting(name)) return ValueOfSetting(*setting, session);
  const auto found = session.other_settings.find(ToLower(name));
  return found != session.other_settings.end() ? std::optional(found->second) : std::nullopt;
}

std::string ReadSetting(const std::string& name, const Session& session) {
  std::optional<std::string> value = FindSetting(name, session);
  if (!value) ThrowUnknownSetting(name);
  return std::move(*value);
}

std::string SpellSetting(const std::string& name) {
  const KnownSetting* setting = FindKnownSetting(name);
  return setting != nullptr ? std::string(setting->name) : name;
}

std::vector<ListedSetting> ListSettings(const Session& session) {
  std::vector<ListedSetting> all;
  for (const KnownSetting& setting : kKnownSettings) {
    all.push_back({setting.name, ValueOfSetting(setting, session), setting.about,
                   setting.check != nullptr || setting.write != nullptr});
  }
  return all;
}

std::vector<std::pair<std::string, std::string>> ReportedSettings(const Session& session) {
  std::vector<std::pair<std::string, std::string>> reported;
  for (const KnownSetting& setting : kKnownSettings) {
    if (setting.is_reported) reported.emplace_back(setting.name, ValueOfSetting(setting, session));
  }
  return reported;
}

bool WantsNotices(const Session& session) {
  const std::string level = ReadSetting("client_min_messages", session);
  return level != "warning" && level != "error";
}

}  // namespace tailrace
