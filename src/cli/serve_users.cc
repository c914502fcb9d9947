// `tailrace user`.

#include <unistd.h>

#include <iostream>

#include "cli/script_run.h"
#include "cli/serve_command.h"
#include "server/users_file.h"

namespace tailrace {
namespace {

std::string AskTerminal(const char* prompt) {
  const char* typed = getpass(prompt);
  return typed != nullptr ? typed : "";
}

std::string ReadNewPassword() {
  std::string password;
  if (isatty(STDIN_FILENO) != 0) {
    password = AskTerminal("Password: ");
    if (AskTerminal("Again: ") != password) throw Error(sqlstate::kBadParameter, "the two passwords differ");
  } else {
    std::getline(std::cin, password);
    if (password.ends_with('\r')) password.pop_back();
  }
  if (password.empty()) throw Error(sqlstate::kBadParameter, "the password is empty");
  return password;
}

}  // namespace

int AddUserCommand(const UserOptions& options) {
  Terminal terminal({});
  return Attempt(terminal, {}, [&] {
    CheckUserName(options.name);
    AddUser(options.file, {options.name, *RoleNamed(options.role), ScramVerifier::For(ReadNewPassword())});
  });
}

int RemoveUserCommand(const UserOptions& options) {
  Terminal terminal({});
  return Attempt(terminal, {}, [&] { RemoveUser(options.file, options.name); });
}

}  // namespace tailrace
