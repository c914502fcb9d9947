#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"
#include "server/server.h"

namespace tailrace {

struct ServeOptions {
  ServerOptions server;
  ServiceLimits service;
  std::vector<std::string> folders;
};

int ServeCommand(const std::vector<Script>& scripts, EngineOptions engine, const ServeOptions& options);
// `run --http`.
int RunAndServeCommand(const std::vector<Script>& scripts, const EngineOptions& engine, ServeOptions options,
                       const OutputOptions& output);

struct UserOptions {
  std::string file;
  std::string name;
  std::string role;
};

int AddUserCommand(const UserOptions& options);
int RemoveUserCommand(const UserOptions& options);

}  // namespace tailrace
