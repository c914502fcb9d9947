#include "simulated_disk.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/file_watch.h"

namespace tailrace {
namespace {

std::string NormalPath(const std::string& path) {
  std::string normal = std::filesystem::path(path).lexically_normal();
  if (normal.size() > 1 && normal.ends_with('/')) normal.pop_back();
  return normal;
}

template <typename Names>
void ApplyChange(const Names& change, Names& names) {
  for (const auto& [path, node] : change) {
    names.erase(path);
    if (node) names.emplace(path, node);
  }
}

}  // namespace

class SimulatedDisk::Input final : public InputFile {
 public:
  Input(SimulatedDisk& disk, NodePtr node) : disk_(disk), life_(disk.life_), node_(std::move(node)) {}

  FileStatus Status() const override {
    const auto lock = disk_.Enter(life_);
    return StatusOf(*node_);
  }
  std::optional<size_t> Read(std::span<char> into) override {
    const size_t size = ReadAt(offset_, into);
    offset_ += size;
    return size;
  }
  size_t ReadAt(uint64_t offset, std::span<char> into) const override {
    const auto lock = disk_.Enter(life_);
    const size_t size = offset < node_->bytes.size() ? node_->bytes.copy(into.data(), into.size(), offset) : 0;
    disk_.bytes_read_ += size;
    return size;
  }
  bool PassOver(uint64_t size) override {
    if (offset_ + size > Status().size) return false;
    offset_ += size;
    return true;
  }
  int Descriptor() const override { return -1; }

 private:
  SimulatedDisk& disk_;
  int64_t life_;
  NodePtr node_;
  uint64_t offset_ = 0;
};

class SimulatedDisk::Output final : public DiskFile {
 public:
  Output(SimulatedDisk& disk, std::string path, NodePtr node)
      : disk_(disk), life_(disk.life_), path_(std::move(path)), node_(std::move(node)) {
    disk_.most_open_files_ = std::max(disk_.most_open_files_, ++disk_.open_files_);
  }
  ~Output() override {
    const std::lock_guard lock(disk_.mutex_);
    --disk_.open_files_;
  }

  void Write(std::string_view bytes) override {
    const auto lock = disk_.Enter(life_);
    disk_.Write(*node_, path_, bytes);
  }
  void Sync() override {
    const auto lock = disk_.Enter(life_);
    disk_.CountSync(path_, node_.get());
  }

 private:
  SimulatedDisk& disk_;
  int64_t life_;
  std::string path_;
  NodePtr node_;
};

class SimulatedDisk::Held final : public FileLock {
 public:
  Held(SimulatedDisk& disk, NodePtr folder) : disk_(disk), life_(disk.life_), folder_(std::move(folder)) {
    folder_->locked_in = life_;
  }
  ~Held() override {
    const std::lock_guard lock(disk_.mutex_);
    if (folder_->locked_in == life_) folder_->locked_in.reset();
  }

 private:
  SimulatedDisk& disk_;
  int64_t life_;
  NodePtr folder_;
};

std::unique_lock<std::mutex> SimulatedDisk::Enter(std::optional<int64_t> life) {
  std::unique_lock lock(mutex_);
  if (crashed_ || life.value_or(life_) != life_) throw Error(sqlstate::kIo, "the simulated disk has crashed");
  return lock;
}

void SimulatedDisk::Count() {
  crashed_ = calls_++ == crash_at_;
  if (crashed_) throw Error(sqlstate::kIo, "the simulated disk has crashed");
}

// And syncs the file, if there is one.
void SimulatedDisk::CountSync(const std::string& path, Node* file) {
  Count();
  const bool fails = syncs_++ == failing_sync_;
  if (file != nullptr) {
    if (fails) std::ranges::fill(std::span(file->bytes).subspan(file->unchanged), '\0');
    file->durable.replace(file->unchanged, std::string::npos, file->bytes, file->unchanged);
    file->unchanged = file->bytes.size();
  }
  if (fails) throw Error(sqlstate::kIo, "could not sync \"{}\": Input/output error", path);
}

SimulatedDisk::NodePtr SimulatedDisk::Find(const std::string& path) const {
  if (path == "." || path == "/") return root_;
  const auto found = names_.find(path);
  return found == names_.end() ? nullptr : found->second;
}

SimulatedDisk::NodePtr SimulatedDisk::Need(const std::string& path, std::string_view action) const {
  if (NodePtr node = Find(path)) return node;
  throw Error(sqlstate::kUndefinedFile, "could not {} \"{}\": No such file or directory", action, path);
}

SimulatedDisk::NodePtr SimulatedDisk::NewNode(bool is_folder) {
  return std::make_shared<Node>(Node{++nodes_, is_folder});
}

std::vector<std::string> SimulatedDisk::NamesIn(const std::string& folder) const {
  std::vector<std::string> names;
  const std::string prefix = folder == "." ? "" : folder == "/" ? folder : folder + "/";
  for (auto next = names_.lower_bound(prefix); next != names_.end() && next->first.starts_with(prefix); ++next) {
    if (next->first.find('/', prefix.size()) == std::string::npos) names.push_back(next->first.substr(prefix.size()));
  }
  return names;
}

FileStatus SimulatedDisk::StatusOf(const Node& node) {
  return {.identity = {UINT64_MAX, node.number}, .size = node.bytes.size(), .regular = !node.is_folder};
}

void SimulatedDisk::Change(const Names& change) {
  ApplyChange(change, names_);
  unsynced_.push_back(change);
}

void SimulatedDisk::MakeDurableFolder(const std::string& path) {
  if (Find(path)) return;
  MakeDurableFolder(FolderOf(path));
  for (Names& change : unsynced_) change.erase(path);
  names_[path] = durable_names_[path] = NewNode(/*is_folder=*/true);
}

void SimulatedDisk::Write(Node& file, const std::string& path, std::string_view bytes) {
  uint64_t room = capacity_;
  if (capacity_ != UINT64_MAX) {
    for (const auto& [name, node] : names_) room -= std::min<uint64_t>(room, node->bytes.size());
  }
  if (calls_ == crash_at_) room = std::min<uint64_t>(room, Random(calls_).Below(std::ssize(bytes) + 1));
  file.bytes += bytes.substr(0, room);
  Count();
  if (bytes.size() > room) throw Error(sqlstate::kDiskFull, "could not write to \"{}\": No space left on device", path);
}

void SimulatedDisk::Tear(Node& file, Random& random) {
  const auto somewhere_from = [&](size_t least) {
    return least + random.Below(static_cast<int64_t>(file.bytes.size() - least) + 1);
  };
  const int64_t fate = random.Below(4);
  if (fate == 0) file.bytes = file.durable;
  if (fate == 1 || (fate == 2 && random.Below(2) == 0)) file.bytes.resize(somewhere_from(file.unchanged));
  if (fate == 2) {
    const size_t begin = somewhere_from(file.unchanged);
    std::ranges::fill(std::span(file.bytes).subspan(begin, somewhere_from(begin) - begin), '\0');
  }
  file.durable = file.bytes;
  file.unchanged = file.bytes.size();
}

void SimulatedDisk::Put(const std::string& path, std::string bytes) {
  const std::lock_guard lock(mutex_);
  const std::string name = NormalPath(path);
  MakeDurableFolder(FolderOf(name));
  NodePtr& node = names_[name];
  if (!node) node = NewNode(/*is_folder=*/false);
  for (Names& change : unsynced_) change.erase(name);
  durable_names_[name] = node;
  node->unchanged = bytes.size();
  node->durable = node->bytes = std::move(bytes);
}

std::optional<std::string> SimulatedDisk::Get(const std::string& path) {
  const std::lock_guard lock(mutex_);
  const NodePtr node = Find(NormalPath(path));
  return node && !node->is_folder ? std::optional(node->bytes) : std::nullopt;
}

std::map<std::string, std::string> SimulatedDisk::FilesIn(const std::string& folder) {
  const std::lock_guard lock(mutex_);
  const std::string name = NormalPath(folder);
  std::map<std::string, std::string> files;
  for (const auto& [path, node] : names_) {
    if (!node->is_folder && (name == "." || path.starts_with(name + "/"))) files[path] = node->bytes;
  }
  return files;
}

int64_t SimulatedDisk::Calls() {
  const std::lock_guard lock(mutex_);
  return calls_;
}

void SimulatedDisk::CrashAt(int64_t call) {
  const std::lock_guard lock(mutex_);
  crash_at_ = call;
}

bool SimulatedDisk::HasCrashed() {
  const std::lock_guard lock(mutex_);
  return crashed_;
}

void SimulatedDisk::Restart() {
  const std::lock_guard lock(mutex_);
  ++life_;
  crashed_ = false;
  crash_at_ = failing_sync_ = -1;
}

void SimulatedDisk::LosePower(uint64_t seed) {
  Restart();
  const std::lock_guard lock(mutex_);
  Random random(seed);
  const int64_t kept_of_four = random.Below(4);
  for (const Names& change : std::exchange(unsynced_, {})) {
    if (random.Below(4) < kept_of_four) ApplyChange(change, durable_names_);
  }
  names_.clear();
  for (const auto& [path, node] : durable_names_) {
    if (!Find(FolderOf(path))) continue;
    names_[path] = node;
    Tear(*node, random);
  }
  durable_names_ = names_;
}

void SimulatedDisk::SetCapacity(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  capacity_ = bytes;
}

int64_t SimulatedDisk::Syncs() {
  const std::lock_guard lock(mutex_);
  return syncs_;
}

void SimulatedDisk::FailSync(int64_t sync) {
  const std::lock_guard lock(mutex_);
  failing_sync_ = sync;
}

size_t SimulatedDisk::MostOpenFiles() {
  const std::lock_guard lock(mutex_);
  return most_open_files_;
}

uint64_t SimulatedDisk::BytesRead() {
  const std::lock_guard lock(mutex_);
  return bytes_read_;
}

std::unique_ptr<InputFile> SimulatedDisk::Open(const std::string& path) {
  const auto lock = Enter();
  NodePtr node = Need(NormalPath(path), "open");
  if (node->is_folder) throw Error(sqlstate::kWrongObjectType, "\"{}\" is a folder", path);
  return std::make_unique<Input>(*this, std::move(node));
}

std::optional<FileStatus> SimulatedDisk::Status(const std::string& path) {
  const auto lock = Enter();
  const NodePtr node = Find(NormalPath(path));
  return node ? std::optional(StatusOf(*node)) : std::nullopt;
}

std::vector<std::string> SimulatedDisk::Match(const std::string& pattern) {
  const auto lock = Enter();
  const std::string normal = NormalPath(pattern);
  if (Find(normal)) return {pattern};
  std::vector<std::string> paths;
  for (const auto& [path, node] : names_) {
    if (!node->is_folder && MatchesGlob(normal, path)) paths.push_back(path);
  }
  return paths;
}

std::unique_ptr<FileWatch> SimulatedDisk::Watch() {
  throw Error(sqlstate::kNotSupported, "the simulated disk cannot be watched");
}

std::unique_ptr<DiskFile> SimulatedDisk::Append(const std::string& path, uint64_t size) {
  const auto lock = Enter();
  Count();
  const std::string name = NormalPath(path);
  Need(FolderOf(name), "open a file in");
  if (size == 0 && !Find(name)) Change({{name, NewNode(/*is_folder=*/false)}});
  NodePtr node = Need(name, "open");
  if (node->is_folder) throw Error(sqlstate::kIo, "could not open \"{}\": Is a directory", path);
  node->bytes.resize(size);
  node->unchanged = std::min<size_t>(node->unchanged, size);
  return std::make_unique<Output>(*this, path, std::move(node));
}

void SimulatedDisk::Rename(const std::string& from, const std::string& to) {
  const auto lock = Enter();
  Count();
  const NodePtr node = Need(NormalPath(from), "rename");
  TR_CHECK(!node->is_folder);
  Need(FolderOf(NormalPath(to)), "rename into");
  Change({{NormalPath(to), node}, {NormalPath(from), nullptr}});
}

void SimulatedDisk::Remove(const std::string& path) {
  const auto lock = Enter();
  Count();
  const std::string name = NormalPath(path);
  if (!NamesIn(name).empty()) throw Error(sqlstate::kIo, "could not remove \"{}\": Directory not empty", path);
  if (Find(name)) Change({{name, nullptr}});
}

void SimulatedDisk::MakeFolder(const std::string& path) {
  const auto lock = Enter();
  Count();
  MakeDurableFolder(NormalPath(path));
}

std::vector<std::string> SimulatedDisk::List(const std::string& folder) {
  const auto lock = Enter();
  return NamesIn(NormalPath(folder));
}

void SimulatedDisk::SyncFile(const std::string& path) {
  const auto lock = Enter();
  CountSync(path, Need(NormalPath(path), "open").get());
}

void SimulatedDisk::SyncFolder(const std::string& folder) {
  const auto lock = Enter();
  const std::string name = NormalPath(folder);
  Need(name, "open the folder");
  CountSync(folder, nullptr);
  for (Names& change : unsynced_) {
    std::erase_if(change, [&](const auto& entry) {
      if (FolderOf(entry.first) != name) return false;
      ApplyChange(Names{entry}, durable_names_);
      return true;
    });
  }
  std::erase_if(unsynced_, [](const Names& change) { return change.empty(); });
}

std::unique_ptr<FileLock> SimulatedDisk::Lock(const std::string& folder) {
  const auto lock = Enter();
  NodePtr node = Need(NormalPath(folder), "open the folder");
  return node->locked_in == life_ ? nullptr : std::make_unique<Held>(*this, std::move(node));
}

}  // namespace tailrace
