#include "engine/overwrite_check.h"

#include <algorithm>

#include "connectors/options.h"

namespace tailrace {

void OverwriteCheck::See(const ast::Statement& statement) {
  if (const auto* drop = std::get_if<ast::Drop>(&statement.node)) {
    for (const ast::Name& name : drop->names) {
      std::erase_if(sinks_, [&](const Sink& sink) { return name.Matches(sink.name); });
    }
  }
  const auto* create = std::get_if<ast::Create>(&statement.node);
  const std::optional<std::string> path = create != nullptr ? Options(create->options).Text("path") : std::nullopt;
  if (!path || path == "-") return;
  if (create->kind == ast::ObjectKind::kSink) {
    const std::optional<FileStatus> file = files_.Status(*path);
    if (file && file->regular && file->size > 0) sinks_.push_back({create->name.text, *path, *file});
    return;
  }
  if (sinks_.empty()) return;
  for (const std::string& input : files_.Match(*path)) {
    const FileStatus file = files_.Status(input).value_or(FileStatus());
    const auto sink =
        std::ranges::find_if(sinks_, [&](const Sink& other) { return other.file.identity == file.identity; });
    if (sink == sinks_.end()) continue;
    throw Error(sqlstate::kBadDefinition, "sink \"{}\" would overwrite \"{}\", which is an input", sink->name,
                sink->path)
        .WithHint("To read back what the sink writes, remove the file first, or DROP the sink before this statement.")
        .At(create->name.offset);
  }
}

}  // namespace tailrace
