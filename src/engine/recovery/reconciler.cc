#include "engine/recovery/reconciler.h"

#include <algorithm>

#include "base/hash.h"
#include "base/overloaded.h"
#include "engine/recovery/change.h"
#include "engine/recovery/recovery.h"
#include "engine/session.h"
#include "sql/function_parser.h"
#include "sql/lexer.h"
#include "sql/rule.h"

namespace tailrace {
namespace {

// Nothing for an index that has none.
std::optional<ast::Name> NameDefinedBy(const ast::Statement& statement) {
  using Name = std::optional<ast::Name>;
  return std::visit(
      Overloaded{[](const ast::Create& create) -> Name { return create.name; },
                 [](const ast::CreateIndex& create) -> Name { return create.name; },
                 [](const ast::CreateFunction& create) -> Name { return Signature(create.name, create.parameters); },
                 [](const ast::Define& define) -> Name { return define.rule->name; },
                 [](const auto& /*other*/) -> Name { return std::nullopt; }},
      statement.node);
}

// Null unless it writes data.
const ast::Name* TargetOf(const ast::Statement& statement) {
  using Name = const ast::Name*;
  return std::visit(Overloaded{[](const ast::Insert& insert) -> Name { return &insert.target; },
                               [](const ast::Modify& modify) -> Name { return &modify.target; },
                               [](const ast::Truncate& truncate) -> Name { return truncate.tables.data(); },
                               [](const ast::Copy& copy) -> Name { return copy.query ? nullptr : &copy.target; },
                               [](const ast::Advance& advance) -> Name { return &advance.stream; },
                               [](const auto& /*other*/) -> Name { return nullptr; }},
                    statement.node);
}

bool SaysIfNotExists(const ast::Statement& statement) {
  const auto* create = std::get_if<ast::Create>(&statement.node);
  const auto* index = std::get_if<ast::CreateIndex>(&statement.node);
  return (create != nullptr && create->if_not_exists) || (index != nullptr && index->if_not_exists);
}

}  // namespace

std::string WordsOf(std::string_view statement) {
  std::vector<Token> tokens = Tokenize(statement);
  const auto erase = [&](std::vector<std::string_view> phrase) {
    constexpr size_t kHeadTokens = 8;
    const auto is_word = [](const Token& token, std::string_view word) {
      return token.kind == Token::Kind::kWord && token.text == word;
    };
    const auto end = tokens.begin() + static_cast<ptrdiff_t>(std::min(kHeadTokens, tokens.size()));
    const auto found = std::search(tokens.begin(), end, phrase.begin(), phrase.end(), is_word);
    if (found != end) tokens.erase(found, found + std::ssize(phrase));
  };
  if (tokens[0].text == "create") {  // These say how to make it, not what it is.
    erase({"or", "replace"});
    erase({"if", "not", "exists"});
  }
  ByteWriter out;
  for (const Token& token : tokens) Serialize(out, token.kind == Token::Kind::kString, token.text);
  return std::move(out.Bytes());
}

Reconciler::Reconciler(std::span<const ast::Statement* const> script, Session& session)
    : session_(session), script_(script) {
  std::map<std::string_view, int> occurrences;
  steps_.reserve(script.size());
  for (size_t i = 0; i < script.size(); ++i) {
    Step& step = steps_.emplace_back(Step{WordsOf(script[i]->text)});
    step.occurrence = ++occurrences[step.words];
    for (const Token& token : Tokenize(script[i]->text)) {
      if (token.kind == Token::Kind::kWord || token.kind == Token::Kind::kQuotedName)
        step.names.insert(ToLower(token.text));
    }
    if (!session.done.Has(MarkOf(step))) continue;
    if (const std::optional<ast::Name> name = NameDefinedBy(*script[i])) last_defined_[ToLower(name->text)] = i;
    if (const auto* drop = std::get_if<ast::Drop>(&script[i]->node)) {
      for (const ast::Name& name : drop->names) last_dropped_[ToLower(name.text)] = i;
    }
  }
}

// A write is marked with the definition of its target, so that it runs again for an object that was made anew.
std::string Reconciler::MarkOf(const Step& step, int64_t target) const {
  ByteWriter out;
  out.Put(HashBytes(step.words));
  Serialize(out, step.words.size(), static_cast<uint64_t>(step.occurrence), static_cast<uint64_t>(target));
  return std::move(out.Bytes());
}

void Reconciler::Run(const ast::Statement& statement, Executor execute) {
  while (script_[next_] != &statement) ++next_;
  const Step& step = steps_[next_];
  if (std::holds_alternative<ast::Drop>(statement.node)) return Drop(statement, step, execute);
  if (IsDefinition(statement)) return Define(statement, step, execute);
  if (const ast::Name* target = TargetOf(statement)) return Write(statement, step, *target, execute);
  if (!ConcernsDroppedObject(step)) return execute(statement, session_);
  session_.Notice(
      fmt::format("left out, since an earlier run went on to drop what it reads: {}", Excerpt(statement.text)));
}

// The script drops it further on, and an earlier run has come that far.
bool Reconciler::ConcernsDroppedObject(const Step& step) const {
  return std::ranges::any_of(step.names, [&](const std::string& name) {
    return declared_.contains("gone " + name) && last_dropped_.at(name) > next_;
  });
}

bool Reconciler::IsInForce(const CatalogEntry& entry, const Step& step) const {
  const std::string settings = ToBytes(session_.GetSettings());
  return std::ranges::any_of(entry.definitions, [&](const std::shared_ptr<const Definition>& definition) {
    return WordsOf(definition->text) == step.words && ToBytes(definition->settings) == settings;
  });
}

void Reconciler::Define(const ast::Statement& statement, const Step& step, Executor execute) {
  const std::optional<ast::Name> name = NameDefinedBy(statement);
  const std::string key = name ? ToLower(name->text) : step.words;
  const auto is_later = [&](const std::map<std::string, size_t>& last, const std::string& of) {
    return last.contains(of) && last.at(of) > next_;
  };
  const bool is_rule = std::holds_alternative<ast::Define>(statement.node);
  if (session_.done.Has(MarkOf(step))) {
    // It goes with the first object that it names and that the script drops, or with the last of its own drops.
    for (const std::string& named : step.names) {
      if (!is_later(last_dropped_, named) || (named != key && !declared_.contains("gone " + named))) continue;
      last_dropped_[key] = std::max(last_dropped_[key], last_dropped_.at(named));
      declared_.insert("gone " + key);
      return;
    }
    if (!is_rule && is_later(last_defined_, key)) return;
  }

  const CatalogEntry* old = name ? session_.catalog.Find(*name) : nullptr;
  for (auto entry = session_.catalog.Entries().begin(); !name && entry != session_.catalog.Entries().end(); ++entry) {
    if (entry->indexed && IsInForce(*entry, step) && step.occurrence == 1) old = &*entry;
  }
  const bool is_first = declared_.insert(key).second;
  if (old != nullptr && is_rule) {
    DefineRule(statement, step, execute);
  } else if (old == nullptr || !is_first) {
    execute(statement, session_);
  } else if (IsInForce(*old, step) || SaysIfNotExists(statement)) {
    Claim(*old, session_);
    NoteKept(*old, session_);
  } else {
    ReplaceObject(*old, {&statement}, session_);
  }
  // Not for the journal: it counts with the checkpoint that has the definition.
  if (!session_.done.Has(MarkOf(step))) session_.keeper->NoteDefinition();
  session_.done.Add(MarkOf(step));
}

// The first of a rule's definitions speaks for all that the script has of it.
void Reconciler::DefineRule(const ast::Statement& statement, const Step& step, Executor execute) {
  const ast::Name name = *NameDefinedBy(statement);
  const CatalogEntry& rule = *session_.catalog.Find(name);
  if (rule.kind != ast::ObjectKind::kRule) return execute(statement, session_);
  if (declared_.insert("rule " + ToLower(name.text)).second) {
    std::vector<const ast::Statement*> in_force;
    size_t count = 0;
    for (size_t i = 0; i < script_.size(); ++i) {
      const auto* define = std::get_if<ast::Define>(&script_[i]->node);
      if (define == nullptr || !define->rule->name.Matches(rule.name)) continue;
      count += IsInForce(rule, steps_[i]) ? 1 : 0;
      in_force.push_back(script_[i]);
    }
    const bool has_readers = session_.catalog.WithDependants({rule.name}).size() > 1;
    const bool is_edited = count < rule.definitions.size() || (count < in_force.size() && has_readers);
    if (is_edited && rule.definitions.front()->number <= session_.last_number_before_run) {
      return ReplaceObject(rule, in_force, session_);
    }
  }
  if (!IsInForce(rule, step)) execute(statement, session_);
}

void Reconciler::Drop(const ast::Statement& statement, const Step& step, Executor execute) {
  const auto& drop = std::get<ast::Drop>(statement.node);
  // What exists under such a name now was made after the drop.
  const auto is_settled = [&](const ast::Name& name) {
    const std::string key = ToLower(name.text);
    const bool is_made_again = last_defined_.contains(key) && last_defined_.at(key) > next_;
    const bool exists = drop.kind == ast::ObjectKind::kFunction ? session_.catalog.FindFunction(name) != nullptr
                                                                : session_.catalog.Find(name) != nullptr;
    return is_made_again || (!exists && script_.size() > 1);
  };
  if (!session_.done.Has(MarkOf(step)) || !std::ranges::all_of(drop.names, is_settled)) execute(statement, session_);
  std::erase_if(declared_, [&](const std::string& key) {
    return std::ranges::any_of(drop.names, [&](const ast::Name& name) { return ToLower(name.text) == key; });
  });
  session_.done.Add(MarkOf(step));
}

void Reconciler::Write(const ast::Statement& statement, const Step& step, const ast::Name& target, Executor execute) {
  const CatalogEntry* entry = session_.catalog.Find(target);
  const std::string mark = MarkOf(step, entry != nullptr ? entry->definitions.front()->identity : 0);
  if (ConcernsDroppedObject(step) || session_.done.Has(mark)) {
    ++skipped_writes_;
    return;
  }
  execute(statement, session_);
  session_.transaction.OnCommit([&session = session_, mark] {
    session.done.Add(mark);
    session.keeper->Record().statements.push_back(mark);
  });
}

void Reconciler::Report() {
  if (skipped_writes_ == 0) return;
  session_.Notice(
      skipped_writes_ == 1
          ? "1 statement that writes data was left out, since an earlier run has carried it out"
          : fmt::format("{} statements that write data were left out, since an earlier run has carried them out",
                        skipped_writes_));
  skipped_writes_ = 0;
}

}  // namespace tailrace
