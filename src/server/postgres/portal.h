#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fifo.h"
#include "engine/serving/connection.h"
#include "server/postgres/oids.h"
#include "server/postgres/wire.h"

namespace tailrace::postgres {

inline constexpr int64_t kAllRows = INT64_MAX;

struct Prepared {
  std::string script;                               // What the statement's offsets are in, if that is known.
  std::shared_ptr<const ast::Statement> statement;  // Null for an empty query.
  std::vector<Oid> parameter_oids;
  Description description;

  template <typename Node>
  const Node* As() const {
    return statement ? std::get_if<Node>(&statement->node) : nullptr;
  }
};

// What all the portals of a connection hold.
struct HeldBytes {
  size_t limit;
  size_t used = 0;
};

// Keeps a statement's rows until they are asked for.
class HeldRows final : public Receiver {
 public:
  HeldRows(Wire& wire, HeldBytes& held) : wire_(wire), held_(held) {}
  HeldRows(const HeldRows&) = delete;
  HeldRows& operator=(const HeldRows&) = delete;
  ~HeldRows() override;

  void Notice(const std::string& text) override;
  void Columns(const Schema& schema) override { schema_ = schema; }
  // Throws if that is too much to hold.
  void Rows(const Batch& batch) override;

  const std::optional<Schema>& GetSchema() const { return schema_; }
  // Gives how many there were.
  int64_t GiveTo(Receiver& out, int64_t most);

 private:
  struct Piece {
    Batch batch;
    size_t bytes = 0;
  };

  Wire& wire_;
  HeldBytes& held_;
  std::optional<Schema> schema_;
  Fifo<Piece> pieces_;
  size_t given_ = 0;  // Of the first piece.
};

// A statement with its parameters, or a cursor. It runs once, and then gives out its rows.
struct Portal {
  Portal(Wire& wire, HeldBytes& held) : rows(wire, held) {}

  std::shared_ptr<const Prepared> prepared;
  Request request;
  std::vector<int16_t> formats;
  bool has_started = false;
  std::optional<Reply> reply;  // If it has run without an error.
  HeldRows rows;
  bool is_binary = false;  // For a FETCH in a simple query, which cannot name a format.
  bool holds = false;      // Beyond the commit of its transaction.
  bool is_committed = false;
};

}  // namespace tailrace::postgres
